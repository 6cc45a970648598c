//! Checks a task, and hands it to the engine.

use std::sync::Arc;

use granule_core::model::{Arch, MAX_IMPLEMENTATIONS, Work};
use smallvec::SmallVec;

use crate::context::ScopeContext;
use crate::engine::{Action, Class, ClassKey, HOST, Mode, Site, Task, Until};
use crate::handle::{RawHandle, mix};
use crate::kernel::RawKernel;
use crate::run::{Locked, NewTask};
use crate::{Error, ErrorKind, Node};

/// A task without its types.
pub struct Request<'a, 'scope> {
    /// What it runs.
    pub kernel: &'a RawKernel,
    /// Its operands.
    pub handles: &'a [&'a RawHandle<'scope>],
    /// How it uses each.
    pub modes: &'a [Mode],
    /// The bytes of its value.
    pub value: &'a [u8],
    /// The numbers beside its shapes that its cost depends on, such as its count of operations.
    pub quantities: &'a [f64],
    /// What the model is told of it, for an architecture and an implementation there. This is asked only of the first task
    /// that has its shapes and quantities.
    pub work: &'a dyn Fn(Arch, usize) -> Result<Work, Error>,
    /// Where it must run, if it is not free to be placed.
    pub node: Option<Node>,
}

impl Request<'_, '_> {
    pub(crate) fn submit(&self, context: ScopeContext<'_>) -> Result<(), Error> {
        self.node.map(|node| context.machine.device(node)).transpose()?;
        let refused =
            |error: Error| error.during(format_args!("task `{}` was refused", self.kernel.erased.name));
        self.check_and_submit(context).map_err(refused)
    }

    fn check_and_submit(&self, context: ScopeContext<'_>) -> Result<(), Error> {
        let (_call, bound) = (context.enter()?, self.node.map(Node::index));
        let operands = || self.handles.iter().zip(self.modes.iter().copied());
        let mut hash = self.quantities.iter().fold(0, |hash, quantity| mix(hash, quantity.to_bits()));
        for (number, (handle, mode)) in operands().enumerate() {
            handle.check(mode).map_err(|error| error.during(format_args!("operand {number}")))?;
            let clashes = |(other, its): (&&RawHandle<'_>, Mode)| {
                other.id == handle.id && (mode.writes() || its.writes())
            };
            if let Some(first) = operands().take(number).position(clashes) {
                let text = format!("operands {first} and {number} are the same data, and one is written");
                return Err(Error::new(ErrorKind::Access, text));
            }
            hash = mix(hash, handle.shape_hash);
        }
        let (key, mut engine) = ((Arc::as_ptr(&self.kernel.erased).addr(), hash), context.lock_for_task());
        let class = match engine.classes.find(key) {
            Some(class) => class,
            None => {
                context.driver.proceed(engine);
                let class;
                (engine, class) = self.add_class(context, key)?;
                class
            }
        };
        if !engine.classes[class].can_run(bound) {
            context.driver.proceed(engine);
            let target = bound.map_or("any node that runs tasks".into(), |node| {
                context.machine.devices[node].info().to_string()
            });
            return Err(Error::new(ErrorKind::NoDevice, format_args!("it cannot run on {target}")));
        }
        let mut accesses = SmallVec::<[_; 8]>::new();
        for (handle, mode) in operands() {
            handle.is_written.set(true);
            accesses.push((handle.id, mode));
        }
        let task = NewTask { kernel: &self.kernel.erased, class, operands: &accesses, value: self.value };
        let Some(mut engine) = context.driver.run_direct(engine, &task) else { return Ok(()) };
        engine.submit(Task::new(
            bound,
            Action::Run { class, value: SmallVec::from_slice(self.value) },
            accesses,
        ));
        context.driver.proceed(engine);
        Ok(())
    }

    #[cold]
    fn add_class<'a>(
        &self,
        ScopeContext { driver, machine, .. }: ScopeContext<'a>,
        key: ClassKey,
    ) -> Result<(Locked<'a>, usize), Error> {
        let kernel = &self.kernel.erased;
        // Getting the model may read a file, so the lock is not held.
        let (model, mut sites) = (machine.pool.model(&kernel.name, kernel.kind), Vec::new());
        for (node, device) in machine.devices.iter().enumerate().skip(usize::from(!machine.cpu_tasks)) {
            let (backend, most) = match device.info().backend {
                #[cfg(feature = "test-util")]
                crate::Backend::Simulated => (crate::Backend::Cpu, 1),
                backend => (backend, MAX_IMPLEMENTATIONS),
            };
            let suited = kernel.implementations.iter().enumerate().filter(|(_, it)| it.backend == backend);
            for (number, (implementation, _)) in suited.take(most).enumerate() {
                let arch = device.info().arch();
                sites.push((Site { node, implementation }, (arch, number), (self.work)(arch, number)?));
            }
        }
        let threads = driver.lock().nodes[HOST].width;
        let class = Class::new(Arc::clone(kernel), model, &sites, threads);

        if driver.lock().classes.is_full() {
            let mut engine = driver.wait(driver.lock(), Until::TasksLeft(0));
            let forgotten = engine.forget_classes();
            driver.proceed(engine);
            // Dropping a kernel runs the user's code, so it comes after the lock is released.
            drop(forgotten);
        }
        let mut engine = driver.lock();
        let number = engine.classes.add(key, class);
        Ok((engine, number))
    }
}
