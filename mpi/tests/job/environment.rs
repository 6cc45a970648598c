//! Living inside an application's MPI, and beside other ranks on a host.

use std::thread;

use granule_mpi::mpi::Threading;
use granule_mpi::mpi::topology::{Color, SimpleCommunicator};
use granule_mpi::mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use granule_mpi::{Blocks, Error, ErrorKind, Ranks, mpi};

use crate::launch::{Job, on_ranks, text, with_ranks};
use crate::tensors::{Strided, each_route};
use crate::transfers::ring;

/// Passes a tensor round the ranks in each way, and checks what comes.
fn circulate(ranks: &Ranks, salt: usize) -> Result<(), Error> {
    let (next, previous) = ring(ranks);
    for layout in each_route() {
        let (sent, mut received) = (Strided::laid_out(layout).numbered(salt), Strided::laid_out(layout));
        ranks.scope(|scope| {
            scope.send(sent.view(), next, 0)?;
            scope.receive(received.view_mut(), previous, 0).map(drop)
        })?;
        assert!(received == sent);
    }
    Ok(())
}

fn on_another_thread() -> Result<(), Error> {
    thread::spawn(|| circulate(&Ranks::new(&SimpleCommunicator::self_comm())?, 0)).join().unwrap()
}

#[test]
fn the_applications_communicator_and_messages_are_left_alone() {
    Job::on(3).run(|universe| {
        let world = universe.world();
        // Ranks 2 and 0, in that order; and rank 1 alone.
        let team = world.split_by_color_with_key(Color::with_value(world.rank() % 2), -world.rank()).unwrap();
        let ranks = Ranks::new(&team).unwrap();
        assert_eq!((ranks.rank(), ranks.size()), [(1, 2), (0, 1), (0, 2)][world.rank() as usize]);
        mpi::request::scope(|scope| {
            let mut note = 0;
            mpi::request::scope(|inner| {
                // It would catch anything of ours on this communicator.
                let wildcard = team.any_process().immediate_receive_into(inner, &mut note);
                circulate(&ranks, world.rank() as usize % 2).unwrap();
                team.process_at_rank(ring(&ranks).0 as i32).immediate_send(scope, &77).wait();
                wildcard.wait();
            });
            assert_eq!(note, 77);
        });
        drop(team);
        circulate(&ranks, 0).unwrap();
    });
}

#[test]
fn other_threads_are_refused_below_the_serialized_level() {
    for level in [Threading::Single, Threading::Funneled] {
        Job { level, ..Job::on(1) }.run(with_ranks(|ranks| {
            let error = on_another_thread().unwrap_err();
            assert!(error.kind() == ErrorKind::Environment && error.to_string().contains("only the thread"));
            circulate(ranks, 0).unwrap();
        }));
    }
}

#[test]
fn threads_take_turns_at_the_serialized_level() {
    Job { level: Threading::Serialized, ..Job::on(1) }.run(|universe| {
        let ranks = Ranks::new(&universe.world()).unwrap();
        assert!(on_another_thread().unwrap_err().to_string().contains("one thread at a time"));
        drop(ranks);
        assert_eq!(on_another_thread(), Ok(()));
    });
}

#[test]
fn threads_transfer_at_once_at_the_multiple_level() {
    Job { level: Threading::Multiple, ..Job::on(2) }.run(with_ranks(|ranks| {
        let other = thread::spawn(|| circulate(&Ranks::new(&SimpleCommunicator::world())?, 1));
        assert_eq!(circulate(ranks, 2).and(other.join().unwrap()), Ok(()));
    }));
}

#[test]
fn use_before_the_start_or_after_the_end_is_an_error() {
    let error = Ranks::new(&SimpleCommunicator::world()).unwrap_err();
    assert_eq!(error.to_string(), "MPI has not been initialised");
    Job::on(1).run(|universe| {
        let ranks = Ranks::new(&universe.world()).unwrap();
        let mut tensor = Strided::laid_out(each_route()[1]);
        let domain = ranks.decompose(Blocks::new(&[600, 500], 1).unwrap()).unwrap();
        let mut halo = domain.halo(&tensor.view()).unwrap();
        let interrupted = ranks.scope(|scope| {
            let request = scope.receive(tensor.view_mut(), 0, 0)?;
            drop(universe);
            assert!(request.test());
            Ok(())
        });
        let decomposed = ranks.decompose(Blocks::new(&[1], 1).unwrap()).map(drop);
        for outcome in [interrupted, circulate(&ranks, 0), decomposed, halo.exchange(&mut tensor.view_mut())]
        {
            assert_eq!(outcome.unwrap_err().to_string(), "MPI has been finalised");
        }
    });
}

#[test]
fn ranks_on_one_host_divide_its_cpus() {
    on_ranks(&[1, 2, 3], |ranks| {
        let mut threads = vec![0; ranks.size()];
        SimpleCommunicator::world().all_gather_into(&granule::current_num_threads(), &mut threads[..]);
        let cpus = thread::available_parallelism().unwrap().get();
        assert_eq!(threads.iter().sum::<usize>(), cpus.max(ranks.size()), "{threads:?}");
        assert!(threads.iter().all(|own| own.abs_diff(threads[0]) <= 1), "{threads:?}");
    });
}

#[test]
fn the_variable_overrides_the_share_unless_mpi_forbids_threads() {
    for level in [Threading::Single, Threading::Funneled] {
        Job { level, ranks: 2, variables: &[("GRANULE_NUM_THREADS", "5")] }.run(with_ranks(|_| {
            let is_single = mpi::environment::threading_support() == Threading::Single;
            assert_eq!(granule::current_num_threads(), if is_single { 1 } else { 5 });
        }));
    }
}

#[test]
fn a_malformed_variable_gives_a_warning_and_the_share() {
    let output =
        Job { variables: &[("GRANULE_NUM_THREADS", "many")], ..Job::on(2) }.output(with_ranks(|_| {
            assert!(
                granule::current_num_threads() <= thread::available_parallelism().unwrap().get().div_ceil(2)
            );
        }));
    let text = text(&output);
    assert!(output.status.success() && text.matches("ignoring GRANULE_NUM_THREADS").count() == 2, "{text}");
}

#[test]
fn a_pool_that_the_application_built_stays() {
    Job::on(1).run(|universe| {
        granule_mpi::pool_builder(&universe.world()).unwrap().num_threads(7).build_global().unwrap();
        Ranks::new(&universe.world()).unwrap();
        assert_eq!(granule::current_num_threads(), 7);
    });
}

#[test]
fn a_rank_that_is_bound_to_one_of_several_cpus_says_so_once() {
    let cpus = thread::available_parallelism().unwrap().get();
    for (binding, notes) in [("hwthread", usize::from(cpus > 1)), ("none", 0)] {
        let output =
            Job { variables: &[("LAUNCH_BINDING", binding)], ..Job::on(1) }.output(with_ranks(|_| {
                Ranks::new(&SimpleCommunicator::world()).unwrap();
            }));
        let text = text(&output);
        assert!(
            output.status.success() && text.matches("rank 0 is bound to one core").count() == notes,
            "{text}"
        );
    }
}
