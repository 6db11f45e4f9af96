//! Runs printed SQL on the database, read-only and under a deadline.
