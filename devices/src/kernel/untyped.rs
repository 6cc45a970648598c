//! A kernel while its implementations are added, without the types of its operands.

use std::collections::BTreeMap;
use std::sync::Arc;

use granule_core::model::Kind;

use crate::engine::{Body, ErasedKernel, Implementation};
use crate::node::{Code, Grid, Region};
use crate::{Backend, Error};

/// What a [`Kernel`](crate::Kernel) is made of. Changing it does not affect the tasks that have been submitted.
#[derive(Clone)]
pub struct RawKernel {
    pub(crate) erased: Arc<ErasedKernel>,
    /// What all its device code is compiled with: each header's text by name, and each backend's options.
    headers: BTreeMap<String, Arc<str>>,
    options: Vec<(Backend, String)>,
}

impl RawKernel {
    /// A kernel with no implementation yet.
    pub fn new(name: &str) -> Self {
        let erased = ErasedKernel { name: name.into(), kind: Kind::History, implementations: Vec::new() };
        Self { erased: Arc::new(erased), headers: BTreeMap::new(), options: Vec::new() }
    }

    /// Its name, which is also that of its model.
    pub fn name(&self) -> &str {
        &self.erased.name
    }

    /// Adds a function of a task's operands, the bytes of its value, and its number of cores.
    pub fn add_cpu(
        &mut self,
        is_parallel: bool,
        run: impl Fn(&[Arc<Region>], &[u8], usize) -> Result<(), Error> + Send + Sync + 'static,
    ) {
        self.add(Implementation {
            backend: Backend::Cpu,
            name: None,
            is_parallel,
            body: Body::Cpu(Arc::new(run)),
        });
    }

    /// Adds device code for `backend`, which is not the CPU.
    ///
    /// # Safety
    ///
    /// As [`Kernel::opencl`](crate::Kernel::opencl).
    pub unsafe fn add_source(
        &mut self,
        backend: Backend,
        source: &str,
        function: &str,
        grid: impl Fn(&[Arc<Region>], &[u8]) -> Result<Grid, Error> + Send + Sync + 'static,
    ) {
        let body = Body::Device(
            Code::new(source, function),
            Arc::new(move |regions, value, _| grid(regions, value)),
        );
        self.add(Implementation { backend, name: None, is_parallel: false, body });
    }

    /// # Safety
    ///
    /// As [`Kernel::header`](crate::Kernel::header), which calls this.
    pub unsafe fn add_header(&mut self, name: &str, text: &str) {
        self.headers.insert(name.into(), text.into());
        self.update_sources();
    }

    /// # Safety
    ///
    /// As [`Kernel::compiler_option`](crate::Kernel::compiler_option), which calls this.
    pub unsafe fn add_option(&mut self, backend: Backend, option: &str) {
        self.options.push((backend, option.into()));
        self.update_sources();
    }

    /// As [`Kernel::named`](crate::Kernel::named).
    #[track_caller]
    pub fn name_last(&mut self, name: &str) {
        let last = Arc::make_mut(&mut self.erased).implementations.last_mut();
        last.expect("`named` follows the implementation that it names").name = Some(name.into());
    }

    /// As [`Kernel::model_kind`](crate::Kernel::model_kind).
    pub fn set_model_kind(&mut self, kind: Kind) {
        Arc::make_mut(&mut self.erased).kind = kind;
    }

    fn add(&mut self, implementation: Implementation) {
        Arc::make_mut(&mut self.erased).implementations.push(implementation);
        self.update_sources();
    }

    fn update_sources(&mut self) {
        for implementation in &mut Arc::make_mut(&mut self.erased).implementations {
            if let Body::Device(code, _) = &mut implementation.body {
                let source = Arc::make_mut(&mut code.source);
                let options = self.options.iter().filter(|(backend, _)| *backend == implementation.backend);
                source.options = options.map(|(_, option)| option.clone()).collect();
                source.headers.clone_from(&self.headers);
            }
        }
    }
}
