//! Recursions through `join`, which are all that chili and forte can be given.
//!
//! No tree has a cutoff. Those two libraries share work only at a heartbeat, so their joins cost less, and a comb gains
//! nothing from them.

use std::hint::black_box;
use std::num::NonZero;
use std::time::Duration;

use crate::Settings;
use crate::kernels::mix;
use crate::measure::emit;
use crate::programs::plain::join as in_turn;
use crate::timing::{compare, hot};

struct Node {
    value: u64,
    left: Option<Box<Node>>,
    right: Option<Box<Node>>,
}

impl Node {
    /// A tree of `nodes`, of which each left subtree takes `left_eighths` of what is below its parent.
    fn tree(nodes: usize, left_eighths: usize) -> Option<Box<Self>> {
        let below = nodes.checked_sub(1)?;
        let left = below * left_eighths / 8;
        let (left, right) = (Self::tree(left, left_eighths), Self::tree(below - left, left_eighths));
        Some(Box::new(Self { value: nodes as u64, left, right }))
    }
}

/// One library's way with each recursion.
pub struct Joins {
    tree_sum: fn(&Node) -> u64,
    /// Has this many teeth, of this many rounds.
    comb: fn(u64, u64) -> u64,
}

/// Chili and forte pass a `$context` down the recursion, and `$enter` gives one to the outermost call.
macro_rules! joins {
    ($name:ident, $join:path $(, $context:ident: $type:ty, $enter:path)?) => {
        static $name: Joins = {
            fn tree_sum($($context: $type,)? node: &Node) -> u64 {
                let (left, right) = $join(
                    $($context,)?
                    |$($context)?| node.left.as_deref().map_or(0, |left| tree_sum($($context,)? left)),
                    |$($context)?| node.right.as_deref().map_or(0, |right| tree_sum($($context,)? right)),
                );
                node.value + left + right
            }

            fn comb($($context: $type,)? teeth: u64, rounds: u64) -> u64 {
                let Some(rest) = teeth.checked_sub(1) else { return 0 };
                let (rest, tooth) = $join(
                    $($context,)?
                    |$($context)?| comb($($context,)? rest, rounds),
                    |$(_: $type)?| mix(teeth, rounds),
                );
                rest ^ tooth
            }

            joins!(@table $($enter)?)
        };
    };
    (@table) => {
        Joins { tree_sum, comb }
    };
    (@table $enter:path) => {
        Joins {
            tree_sum: |node| $enter(|context| tree_sum(context, node)),
            comb: |teeth, rounds| $enter(|context| comb(context, teeth, rounds)),
        }
    };
}

joins!(PLAIN, in_turn);
joins!(ON_GRANULE, granule::join);
joins!(ON_RAYON, rayon::join);
joins!(ON_CHILI, chili::Scope::join, scope: &mut chili::Scope<'_>, enter_chili);
joins!(ON_FORTE, forte::Worker::join, worker: &forte::Worker, enter_forte);

static FORTE: forte::ThreadPool = forte::ThreadPool::new();

fn enter_chili(op: impl FnOnce(&mut chili::Scope<'_>) -> u64) -> u64 {
    op(&mut chili::Scope::global())
}

fn enter_forte(op: impl FnOnce(&forte::Worker) -> u64) -> u64 {
    FORTE.with_worker(op)
}

/// The recursions of `peer` on `threads` threads. Granule and rayon read that number from the environment.
pub fn start(peer: &str, threads: usize) -> &'static Joins {
    match peer {
        "granule" => &ON_GRANULE,
        "chili" => {
            let config = chili::Config { thread_count: NonZero::new(threads), ..Default::default() };
            chili::ThreadPool::with_config(config).set_global().expect("chili's first pool");
            &ON_CHILI
        }
        "forte" => {
            // The caller works too, and forte's size leaves it out.
            FORTE.resize_to(threads - 1);
            &ON_FORTE
        }
        _ => &ON_RAYON,
    }
}

/// Each case's name and target.
pub const JOINS: [(&str, Option<f64>); 5] = [
    ("join, tree of 1023", Some(1.5)),
    ("join, tree of 262143", Some(0.60)),
    ("join, lopsided 1:7 of 262143", None),
    ("join, lopsided 7:1 of 262143", None),
    ("join, left comb of 200 x 10 µs", None),
];

pub fn measure(peer: &Joins, settings: &Settings) {
    let selects = |name: &str| settings.selects(&format!("algorithms {name}"));
    let case = |name: &str, call: &dyn Fn(&Joins) -> u64| {
        assert_eq!(call(peer), call(&PLAIN), "{name} gave a wrong result");
        let sample = |is_plain| hot(|| _ = black_box(call(if is_plain { &PLAIN } else { peer })));
        let (ratio, plain) = compare(settings.budget(), sample);
        emit(name, ratio, plain);
    };
    let [trees @ .., comb] = JOINS.map(|(name, _)| name);
    let sizes = [(1_023, 4), (262_143, 4), (262_143, 1), (262_143, 7)];
    for (name, (nodes, left_eighths)) in trees.into_iter().zip(sizes).filter(|(name, _)| selects(name)) {
        let tree = Node::tree(nodes, left_eighths).expect("a tree with nodes");
        case(name, &|library| (library.tree_sum)(black_box(&tree)));
    }
    if selects(comb) {
        let rounds = settings.rounds_for(Duration::from_micros(10));
        case(comb, &|library| (library.comb)(black_box(200), rounds));
    }
}
