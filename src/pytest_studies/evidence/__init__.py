"""Reading users' tables; writing, hashing and publishing ours."""
