//! Project files as typed values. No SQL is analysed here.
