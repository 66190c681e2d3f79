"""What a fit can return, with one file for each kind of answer."""
