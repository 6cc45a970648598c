//! Random programs, against doing each step at once.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use granule::devices::testing::Simulated;
use granule::devices::{Error, ErrorKind, Handle, Node, Runtime, RuntimeBuilder, Scope};
use granule::tensor::{Layout, Order, Tensor, View, ViewMut};

use crate::common;
use crate::kernels::{Fill, Stir, fill, fill_plainly, stir, stir_plainly, values};
use crate::rig::{Rig, in_lockstep};

on_each_rig! { random_graphs_give_what_running_in_order_does, so_they_do_under_a_small_cap }

const SHAPE: [usize; 2] = [6, 10];
const TILE: [usize; 2] = [4, 6];
const BYTES: usize = 6 * 10 * 4;

struct Program<'a, 'scope, 'env> {
    scope: &'a Scope<'scope, 'env>,
    random: Rng,
    nodes: &'a [Node],
    kernels: &'a (Fill, Stir),
    /// What each matrix should hold, in C order.
    expected: Vec<Vec<u32>>,
    /// With this, copies fail now and then. Data may then be an error, but never wrong.
    faults: Option<&'a AtomicUsize>,
}

/// A handle, and where its elements are in which of the expected matrices.
type Operand<'a, 'scope> = (&'a Handle<'scope, u32>, usize, Layout);

impl<'scope> Program<'_, 'scope, '_> {
    fn step(&mut self, operands: &[Operand<'_, 'scope>]) -> Result<(), Error> {
        let Some(faults) = self.faults else { return self.try_step(operands) };
        _ = faults.compare_exchange(0, self.random.usize(1..60), Ordering::Relaxed, Ordering::Relaxed);
        match self.try_step(operands) {
            Err(error) if error.to_string().ends_with("a planted fault") => Ok(()),
            outcome => outcome,
        }
    }

    fn try_step(&mut self, operands: &[Operand<'_, 'scope>]) -> Result<(), Error> {
        let target = self.random.usize(..operands.len());
        let [a, b] =
            [(); 2].map(|()| operands[(target + self.random.usize(1..operands.len())) % operands.len()]);
        let (scope, (fill, stir), (c, matrix, layout)) = (self.scope, self.kernels, operands[target]);
        let (node, seed) = (self.nodes[self.random.usize(..self.nodes.len())], self.random.u32(..));
        let inputs = [a, b].map(|(_, matrix, _)| self.expected[matrix].clone());
        let output = ViewMut::new(&mut self.expected[matrix], layout)?;
        match self.random.u8(..40) {
            0 => assert_eq!(values(c)?, output.view().iter().copied().collect::<Vec<_>>()),
            1 => {
                let mut output = output;
                c.acquire_mut()?.view_mut()[[1, 2]] ^= seed;
                output[[1, 2]] ^= seed;
            }
            2..5 => c.prefetch(node)?,
            choice @ 5..8 => {
                fill_plainly(output, seed);
                if choice == 5 {
                    scope.submit(fill, (c,), seed)
                } else {
                    scope.submit_on(node, fill, (c,), seed)
                }?;
            }
            choice => {
                stir_plainly(View::new(&inputs[0], a.2)?, View::new(&inputs[1], b.2)?, output);
                let operands = (a.0, b.0, c);
                if choice < 20 {
                    scope.submit(stir, operands, ())
                } else {
                    scope.submit_on(node, stir, operands, ())
                }?;
            }
        }
        Ok(())
    }

    fn run(&mut self, handles: &[Handle<'scope, u32>]) -> Result<(), Error> {
        let whole = Layout::c(&SHAPE)?;
        for _ in 0..5 {
            let cut = self.random.usize(..handles.len() + 2);
            let tiles = handles.get(cut).map(|handle| handle.partition(&TILE)).transpose()?;
            let mut operands: Vec<_> =
                handles.iter().zip(0..).map(|(handle, matrix)| (handle, matrix, whole)).collect();
            operands.retain(|operand| operand.1 != cut);
            for (tile, number) in tiles.iter().flat_map(|tiles| tiles.iter().zip(0..)) {
                let (top, left) = (number / 2 * TILE[0], number % 2 * TILE[1]);
                let layout =
                    whole.slice(0, top..top + tile.shape()[0])?.slice(1, left..left + tile.shape()[1])?;
                operands.push((tile, cut, layout));
            }
            (0..40).try_for_each(|_| self.step(&operands))?;
        }
        Ok(())
    }
}

fn check(runtime: &mut Runtime<'_>, seed: u64) {
    let (nodes, kernels): (Vec<_>, _) = (runtime.nodes().collect(), (fill(), stir()));
    let layouts = [[10, 1], [13, 1], [1, 6], [-10, 1], [1, 7], [22, 2]]
        .map(|strides| Layout::new(&SHAPE, &strides).unwrap());
    let mut memories = layouts.map(|layout| vec![9; layout.span().end]);
    let mut buffer = runtime.buffer(nodes[nodes.len() - 1], &memories[5]).unwrap();
    let outcome = runtime.scope(|scope| {
        let mut handles = Vec::new();
        for (memory, layout) in memories[..5].iter_mut().zip(layouts) {
            handles.push(scope.register(ViewMut::new(memory, layout)?));
        }
        handles.push(scope.register_buffer(&mut buffer, layouts[5])?);
        let mut expected = vec![vec![9; 60]; 8];
        for matrix in &mut expected[6..] {
            handles.push(scope.register_unwritten(&SHAPE, Order::Fortran)?);
            scope.submit(&kernels.0, (&handles[handles.len() - 1],), 5)?;
            fill_plainly(ViewMut::new(matrix, Layout::c(&SHAPE)?)?, 5);
        }
        let mut program = Program {
            scope,
            random: Rng::with_seed(seed),
            nodes: &nodes,
            kernels: &kernels,
            expected,
            faults: None,
        };
        program.run(&handles)?;
        assert_eq!(values(&handles[7])?, program.expected[7], "seed {seed}");
        Ok(program.expected)
    });
    buffer.read(&mut memories[5]).unwrap();
    for ((mut memory, layout), expected) in memories.into_iter().zip(layouts).zip(outcome.unwrap()) {
        let mut view = ViewMut::new(&mut memory, layout).unwrap();
        let actual: Vec<_> = view.iter_mut().map(|value| std::mem::replace(value, 9)).collect();
        assert_eq!(actual, expected, "seed {seed}, {layout:?}");
        assert!(memory.iter().all(|&value| value == 9), "seed {seed}: the padding of {layout:?} changed");
    }
}

fn random_graphs_give_what_running_in_order_does(rig: Rig) {
    for (threads, pending) in [(1, 4096), (2, 1), (4, 16), (3, 4096)] {
        let (pool, most) = (common::pool(threads), NonZeroUsize::new(pending).unwrap());
        let mut runtime = rig.runtime_with(&pool, |builder| builder.pending_tasks(most));
        (0..6).for_each(|seed| check(&mut runtime, 100 * threads as u64 + seed));
        assert!(runtime.nodes().all(|node| runtime.stats().tasks(node) > 0));
    }
}

fn so_they_do_under_a_small_cap(rig: Rig) {
    for matrices in [3, 4] {
        let mut runtime =
            rig.runtime_with(crate::rig::pool(), |builder| builder.memory_cap(matrices * BYTES));
        (0..10).for_each(|seed| check(&mut runtime, seed));
        for node in runtime.nodes().skip(1) {
            assert!(runtime.stats().evictions(node) > 50);
            assert!((1..=matrices * BYTES).contains(&runtime.stats().peak_memory(node)));
        }
    }
}

#[test]
fn and_on_the_host_alone() {
    for threads in [1, 2, 5] {
        let pool = common::pool(threads);
        let mut runtime = RuntimeBuilder::new().build(&pool).unwrap();
        (0..10).for_each(|seed| check(&mut runtime, seed));
        assert_eq!(runtime.stats().bytes_moved(), 0);
    }
}

#[test]
fn failed_transfers_and_refused_memory_give_no_wrong_value_and_no_hang() {
    let (pool, kernels, mut intact) = (common::pool(1), (fill(), stir()), 0);
    for seed in 0..60 {
        let faults = Arc::new(AtomicUsize::new(0));
        // The last driver has no room for three whole matrices, and does not say so.
        let device = |room| Simulated {
            memory: room + 100,
            copies_until_fault: Arc::clone(&faults),
            ..Simulated::default()
        };
        let mut runtime = in_lockstep([3 * BYTES, 5 * BYTES, 2 * BYTES].map(device)).build(&pool).unwrap();
        let nodes: Vec<_> = runtime.nodes().take(3).collect();
        let outcome = runtime.scope(|scope| {
            let zeros = |_| Ok(scope.register_owned(Tensor::zeroed(&SHAPE, Order::C)?));
            let handles = (0..6).map(zeros).collect::<Result<Vec<_>, Error>>()?;
            let (random, expected) = (Rng::with_seed(seed), vec![vec![0; 60]; 6]);
            let mut program =
                Program { scope, random, nodes: &nodes, kernels: &kernels, expected, faults: Some(&faults) };
            program.run(&handles).unwrap();
            for (actual, expected) in handles.iter().map(values).zip(program.expected) {
                intact += usize::from(actual.is_ok());
                assert!(actual.ok().is_none_or(|actual| actual == expected), "seed {seed}");
            }
            Ok(())
        });
        assert!(outcome.unwrap_err().to_string().ends_with("a planted fault"), "seed {seed}");
    }
    assert!(intact > 20, "only {intact} results could be compared");
}

#[test]
fn nor_does_a_lost_device_with_buffers_tiles_and_evictions() {
    let (pool, kernels, mut counts) = (common::pool(2), (fill(), stir()), [0; 2]);
    for seed in 0..200 {
        let devices = [(); 2].map(|()| Simulated { has_peers: seed % 4 < 2, ..Simulated::default() });
        let builder = match seed % 2 {
            0 => in_lockstep(devices.clone()),
            _ => devices.iter().cloned().fold(RuntimeBuilder::new(), RuntimeBuilder::simulated),
        };
        let mut runtime = builder.memory_cap(4 * BYTES).build(&pool).unwrap();
        let nodes: Vec<_> = runtime.nodes().collect();
        let mut buffers = [1, 1, 2].map(|node| runtime.buffer(nodes[node], &[0_u32; 60]).unwrap());
        let mut random = Rng::with_seed(seed);
        devices[0].copies_until_loss.store(random.usize(1..300), Ordering::Relaxed);
        let outcome = runtime.scope(|scope| {
            let mut handles = Vec::new();
            for buffer in &mut buffers {
                handles.push(scope.register_buffer(buffer, Layout::c(&SHAPE)?)?);
                handles.push(scope.register_owned(Tensor::zeroed(&SHAPE, Order::C)?));
            }
            let (expected, faults) = (vec![vec![0; 60]; 6], Some(&AtomicUsize::new(0)));
            let mut program = Program { scope, random, nodes: &nodes, kernels: &kernels, expected, faults };
            program.run(&handles).unwrap();
            // The buffers' handles go first, while their tasks and transfers are under way.
            let owned: Vec<_> = handles.into_iter().zip(program.expected).skip(1).step_by(2).collect();
            for (handle, expected) in owned {
                let actual = values(&handle).ok();
                counts[usize::from(actual.is_some())] += 1;
                assert!(actual.is_none_or(|actual| actual == expected), "seed {seed}");
            }
            Ok(())
        });
        assert!(outcome.err().is_none_or(|error| error.kind() == ErrorKind::DeviceLost), "seed {seed}");
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}
