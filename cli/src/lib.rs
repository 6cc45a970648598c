//! What the programs `granule` and `granule-cc` share. It is for them alone, and any release may change it.

pub mod futhark;
