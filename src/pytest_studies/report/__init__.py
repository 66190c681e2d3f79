"""What people read: diagnoses, terminal tables, pages and plots."""
