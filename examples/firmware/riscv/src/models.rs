// Written by `granule model embed`.

/// What earlier runs learned.
#[rustfmt::skip]
#[allow(clippy::all, clippy::pedantic)]
pub const MODELS: granule::model::embedded::Table = {
    use granule::model::embedded::*;
    Table::new(
        &[
            // It fits an InlineModel<1, 1>.
            model("frame", granule::model::Kind::History, 10, &[
                series("cpu0x4", 0, &[], &[], &[
                    row(0x0, 12288, 0.0, &[], 34, 32029.788235294116, 38324290.286920436),
                ]),
            ]),
        ],
        &[
            loop_cost(0x15ea1c6fe5aa168b, 1, 8103066, 0, 0, 4), // blur planes
            loop_cost(0x280968d1e26ff9ed, 6, 6229600, 0, 0, 4), // blur rows
            loop_cost(0x69d8445bb847b724, 1, 52964200, 0, 0, 4), // pipeline/src/lib.rs:77:27
            loop_cost(0xa8459529fb284912, 6, 43066, 0, 0, 4), // checksum
            loop_cost(0xc70cde6b85b6197d, 6, 2089066, 0, 0, 4), // edges
            loop_cost(0xf2fd4f9140ef2f15, 15, 44184007, 0, 0, 4), // energy
            loop_cost(0xf4cd65eb4aa3fd61, 6, 952333, 0, 0, 4), // capture
        ],
        kappa(21251, 0, 0),
    )
};
