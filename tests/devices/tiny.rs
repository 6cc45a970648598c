//! Tasks that are known to be tiny, which their submitter may run without queueing them.

use std::sync::{Mutex, mpsc};

use granule::devices::{Error, Handle, Kernel, Node, Read, ReadWrite, Runtime, RuntimeBuilder, Scope};
use granule::tensor::Order;

use crate::common::FOREVER;
use crate::rig::{Rig, pool};

type Add = Kernel<(ReadWrite<u32>,), u32>;

/// It fails if it is to add 0.
fn add() -> Add {
    Add::new("tiny add").cpu(|(mut sum,), term| {
        sum[[]] += term;
        if term == 0 { Err("nothing to add") } else { Ok(()) }
    })
}

/// A number that `add` has raised to 1000, one at a time.
fn warmed_up<'scope>(scope: &Scope<'scope, '_>, add: &Add) -> Result<Handle<'scope, u32>, Error> {
    let sum = scope.register_unwritten(&[], Order::C)?;
    sum.acquire_write_only()?.view_mut()[[]] = 0;
    (0..1000).try_for_each(|_| scope.submit(add, (&sum,), 1).and_then(|()| scope.wait()))?;
    Ok(sum)
}

#[test]
fn a_tiny_task_keeps_its_place_among_the_others() {
    keeps_its_place(RuntimeBuilder::new().build(pool()).unwrap());
}

// A simulated device would be a second way to run the task, which is then always queued.
#[test]
#[ignore = "needs an OpenCL or CUDA device"]
fn a_tiny_task_keeps_its_place_beside_a_real_device() {
    keeps_its_place(Rig::Real.runtime());
}

fn keeps_its_place(mut runtime: Runtime<'_>) {
    let (last, add, (opener, gate)) = (runtime.nodes().last().unwrap(), add(), mpsc::channel());
    let gate = Mutex::new(gate);
    let slow_reader = Kernel::<(Read<u32>,)>::new("slow reader").cpu(move |(sum,), ()| {
        gate.lock().unwrap().recv_timeout(FOREVER).unwrap();
        assert_eq!(sum[[]], 1000);
    });
    let outcome = runtime.scope(|scope| {
        let sum = warmed_up(scope, &add)?;
        scope.submit_on(Node::HOST, &slow_reader, (&sum,), ())?;
        scope.submit(&add, (&sum,), 1)?;
        opener.send(()).unwrap();
        // A write outdates the copy on a device, which is then sent again.
        for _ in 0..2 {
            sum.fetch(last)?;
            scope.submit(&add, (&sum,), 1)?;
        }
        assert_eq!(sum.acquire()?.view()[[]], 1003);
        Ok(scope.stats().traffic(Node::HOST, last).transfers)
    });
    assert_eq!(outcome.unwrap(), if last == Node::HOST { 0 } else { 2 });
}

#[test]
fn a_tiny_task_fails_as_any_other() {
    let add = add();
    let outcome = RuntimeBuilder::new().build(pool()).unwrap().scope(|scope| {
        let sum = warmed_up(scope, &add)?;
        scope.submit(&add, (&sum,), 0)?;
        scope.submit(&add, (&sum,), 1)?;
        for error in [scope.wait().unwrap_err(), sum.acquire().unwrap_err()] {
            assert_eq!(error.to_string(), "task `tiny add` failed on cpu: nothing to add");
        }
        Ok(scope.stats().tasks(Node::HOST))
    });
    assert_eq!(outcome.unwrap(), 1001);
}
