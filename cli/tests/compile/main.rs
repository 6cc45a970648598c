//! `granule compile`. The ignored tests need C compilers, Futhark, Python and `GRANULE_LIBRARY`.

mod built;
mod clients;
mod commands;
#[cfg(unix)]
mod from_futhark;
mod like_futhark;
mod outputs;
mod running;
mod saved_files;
mod workshop;
