use std::mem;
use std::panic::{self, AssertUnwindSafe};

use granule_mpi::mpi::topology::SimpleCommunicator;
use granule_mpi::mpi::traits::CommunicatorCollectives;
use granule_mpi::{Error, ErrorKind, Ranks};

use crate::launch::{Job, on_ranks, text, with_ranks};
use crate::tensors::{Strided, each_route};
use crate::transfers::ring;

fn panics(body: impl FnOnce() -> Result<(), Error>) -> bool {
    panic::catch_unwind(AssertUnwindSafe(body)).is_err()
}

#[test]
fn forgotten_requests_are_finished_by_their_scope() {
    on_ranks(&[1, 2], |ranks| {
        let (next, previous) = ring(ranks);
        for layout in each_route() {
            let (sent, mut received) = (Strided::laid_out(layout).numbered(0), Strided::laid_out(layout));
            #[expect(clippy::forget_non_drop, reason = "it must stay harmless")]
            let swap = ranks.scope(|scope| {
                mem::forget(scope.receive(received.view_mut(), previous, 0)?);
                mem::forget(scope.send(sent.view(), next, 0)?);
                Ok(())
            });
            assert!(swap.is_ok() && received == sent);
        }
    });
}

#[test]
fn an_early_error_still_finishes_the_rest_and_an_unclaimed_one_is_reported() {
    on_ranks(&[2], |ranks| {
        let (peer, [small, large, ..]) = (1 - ranks.rank(), each_route());
        for waits in [true, false] {
            let sent = Strided::laid_out(large).numbered(0);
            let (mut wrong, mut right) = (Strided::laid_out(small), Strided::laid_out(large));
            let swap = ranks.scope(|scope| {
                let doomed = scope.receive(wrong.view_mut(), peer, 0)?;
                scope.receive(right.view_mut(), peer, 0)?;
                (0..2).try_for_each(|_| scope.send(sent.view(), peer, 0).map(drop))?;
                if waits { doomed.wait().map(drop) } else { Ok(()) }
            });
            assert_eq!(swap.unwrap_err().kind(), ErrorKind::Shape);
            assert!(wrong.is_blank() && right == sent);
        }
    });
}

#[test]
fn any_wait_advances_every_transfer_of_the_thread() {
    on_ranks(&[2], |ranks| {
        let other = Ranks::new(&SimpleCommunicator::world()).unwrap();
        let (sent, layout) = (Strided::laid_out(each_route()[3]).numbered(0), each_route()[3]);
        let mut received = Strided::laid_out(layout);
        if ranks.rank() == 0 {
            // The reply comes only once the many pieces of the send have gone.
            let exchange = ranks.scope(|scope| {
                scope.send(sent.view(), 1, 0)?;
                other.receive(&mut received.view_mut(), 1, 0)
            });
            assert!(exchange.is_ok() && received == sent);
        } else {
            let relay = ranks.scope(|scope| {
                let arrival = scope.receive(received.view_mut(), 0, 0)?;
                while !arrival.test() {}
                other.scope(|inner| inner.send(arrival.wait()?.into(), 0, 0).map(drop))
            });
            assert_eq!(relay, Ok(()));
        }
    });
}

#[test]
fn a_panic_finishes_what_has_begun_and_withdraws_the_rest() {
    on_ranks(&[2], |ranks| {
        let (peer, world) = (1 - ranks.rank(), SimpleCommunicator::world());
        for layout in each_route() {
            let sent = Strided::laid_out(layout).numbered(0);
            let [mut received, mut unanswered, mut later] = [(); 3].map(|()| Strided::laid_out(layout));
            if ranks.rank() == 0 {
                assert!(panics(|| ranks.scope(|scope| {
                    scope.send(sent.view(), peer, 0)?;
                    scope.receive(unanswered.view_mut(), peer, 1)?;
                    panic::resume_unwind(Box::new(()))
                })));
                // Were MPI still reading this, the peer would see it.
                let mut spoilt = sent;
                spoilt.data.fill(0);
                world.barrier();
                ranks.receive(&mut later.view_mut(), peer, 1).unwrap();
                assert!(unanswered.is_blank() && later == Strided::laid_out(layout).numbered(0));
            } else {
                ranks.receive(&mut received.view_mut(), peer, 0).unwrap();
                assert!(received == sent);
                world.barrier();
                ranks.send(&sent.view(), peer, 1).unwrap();
            }
        }
    });
}

#[test]
fn ranks_that_panic_in_the_same_exchange_do_not_wait_for_each_other() {
    on_ranks(&[3], |ranks| {
        let (next, previous) = ring(ranks);
        for (tag, &layout) in (0..).zip(&each_route()[1..]) {
            let (sent, mut received) = (Strided::laid_out(layout).numbered(0), Strided::laid_out(layout));
            assert!(panics(|| ranks.scope(|scope| {
                scope.receive(received.view_mut(), previous, tag)?;
                scope.send(sent.view(), next, tag)?;
                SimpleCommunicator::world().barrier();
                panic::resume_unwind(Box::new(()))
            })));
            assert!(received == sent);
        }
    });
}

#[test]
fn a_panic_that_cannot_get_its_view_back_ends_the_job() {
    let output = Job::on(2).output(with_ranks(|ranks| {
        if ranks.rank() == 0 {
            let sent = Strided::laid_out(each_route()[1]);
            panics(|| ranks.scope(|scope| scope.send(sent.view(), 1, 0).map(|_| panic!("planted"))));
            println!("the borrow ended");
        }
        SimpleCommunicator::world().barrier();
    }));
    let text = text(&output);
    assert_eq!(output.status.code(), Some(101), "{text}");
    assert!(
        text.contains("a panic left transfers unfinished") && !text.contains("the borrow ended"),
        "{text}"
    );
}

#[test]
fn ranks_that_all_fail_between_sending_and_receiving_end_the_job() {
    let output = Job::on(2).output(with_ranks(|ranks| {
        let sent = Strided::laid_out(each_route()[1]);
        let outcome = ranks.scope(|scope| {
            scope.send(sent.view(), 1 - ranks.rank(), 0)?;
            scope.send(sent.view(), 2, 0).map(drop)
        });
        println!("the borrow ended: {outcome:?}");
    }));
    let text = text(&output);
    assert!(
        text.contains("ending the job, as an error (")
            && text.contains("rank 2")
            && !text.contains("the borrow ended"),
        "{text}"
    );
}

#[test]
fn an_error_withdraws_the_receives_that_nobody_answers() {
    on_ranks(&[2], |ranks| {
        let (peer, layout) = (1 - ranks.rank(), each_route()[1]);
        let (sent, mut received) = (Strided::laid_out(layout).numbered(0), Strided::laid_out(layout));
        let failed = ranks.try_scope(|scope| -> Result<(), Box<dyn std::error::Error>> {
            scope.receive(received.view_mut(), peer, 0)?;
            scope.send(sent.view(), peer, "no tag".parse()?)?;
            Ok(())
        });
        assert!(failed.unwrap_err().is::<std::num::ParseIntError>() && received.is_blank());
        SimpleCommunicator::world().barrier();
        let retried = ranks.scope(|scope| {
            scope.receive(received.view_mut(), peer, 0)?;
            scope.send(sent.view(), peer, 0).map(drop)
        });
        assert!(retried.is_ok() && received == sent);
    });
}

#[test]
fn setting_up_advances_every_transfer_of_the_thread() {
    on_ranks(&[2], |ranks| {
        let (world, layout) = (SimpleCommunicator::world(), each_route()[3]);
        let set_ups: [&dyn Fn() -> Result<(), Error>; 2] =
            [&|| Ranks::new(&world).map(drop), &|| granule_mpi::pool_builder(&world).map(drop)];
        for set_up in set_ups {
            let (sent, mut received) = (Strided::laid_out(layout).numbered(0), Strided::laid_out(layout));
            if ranks.rank() == 0 {
                // The peer joins in only once the many pieces of the send have gone.
                ranks.scope(|scope| scope.send(sent.view(), 1, 0).and_then(|_| set_up())).unwrap();
            } else {
                ranks.receive(&mut received.view_mut(), 0, 0).and_then(|()| set_up()).unwrap();
                assert!(received == sent);
            }
        }
    });
}
