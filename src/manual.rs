//! Compiles and runs the Rust in the README and the manual, so that they cannot drift from the API.

macro_rules! pages {
    ($($feature:literal: $($name:ident $path:literal),+;)*) => {$($(
        #[cfg(feature = $feature)]
        #[doc = include_str!(concat!("../", $path))]
        mod $name {}
    )+)*};
}

pages! {
    "std": readme "README.md", loops "docs/loops.md", pools "docs/pools.md", profiling "docs/profiling.md";
    "std": from_rayon "docs/from-rayon.md", tensors "docs/tensors.md";
    "store": models "docs/models.md";
    "devices": devices "docs/devices.md";
}
