//! Reachability among variables.

use std::collections::{HashMap, HashSet};

use crate::ir::Var;

#[derive(Default)]
pub(super) struct Flow {
    starts: Vec<Var>,
    sources: HashMap<Var, Vec<Var>>,
}

impl Flow {
    pub fn start_at(&mut self, var: Var) {
        self.starts.push(var);
    }

    /// Adds an edge: if `target` is reached, so is `source`.
    pub fn link(&mut self, target: Var, source: Var) {
        self.sources.entry(target).or_default().push(source);
    }

    pub fn reached(mut self) -> HashSet<Var> {
        let mut reached = HashSet::new();
        while let Some(var) = self.starts.pop() {
            reached.insert(var);
            self.starts.extend(self.sources.remove(&var).unwrap_or_default());
        }
        reached
    }
}
