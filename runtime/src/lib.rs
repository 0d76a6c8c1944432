//! The server library of a kb-rs project.
