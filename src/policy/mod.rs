//! Who may do and see what: Cedar and the exposure filter.
