//! Registering, partitioning, joining and unregistering. Each but the first is a task, and so waits for the earlier tasks on its data.

use super::{Action, Data, DataId, Engine, HOST, Mode, Name, Shape, Task};
use crate::node::Region;

impl Engine {
    /// Adds data that is valid at `origin` alone, or nowhere.
    pub(crate) fn register(
        &mut self,
        shape: Shape,
        origin: Option<(usize, Region)>,
        writes_back: bool,
    ) -> DataId {
        let name = Name { tensor: self.registered, tiles: Vec::new() };
        self.registered += 1;
        self.data.insert(Data::new(name, shape, self.nodes.len(), origin, writes_back))
    }

    /// Makes each of `tiles` a part of the parent's replica on the host, once that is valid. If the data `is_read_only`, its
    /// other replicas stay valid, as one may be in a buffer that must not be written.
    pub(crate) fn partition(
        &mut self,
        parent: DataId,
        tiles: Vec<(Shape, Region)>,
        is_read_only: bool,
    ) -> Vec<DataId> {
        let (mode, join_mode) =
            if is_read_only { (Mode::Read, Mode::Read) } else { (Mode::ReadWrite, Mode::Write) };
        let (nodes, name) = (self.nodes.len(), self.data[parent].name.clone());
        let register = |(number, (shape, region))| {
            let name = Name { tensor: name.tensor, tiles: [&name.tiles[..], &[number]].concat() };
            let mut tile = Data::new(name, shape, nodes, Some((HOST, region)), true);
            tile.will_be_unregistered = true;
            tile
        };
        let tiles: Vec<_> =
            tiles.into_iter().enumerate().map(|tile| self.data.insert(register(tile))).collect();
        self.data[parent].tiles = Some((tiles.clone(), join_mode));
        let operands = tiles.iter().map(|&tile| (tile, Mode::Write));
        self.submit(Task::on(HOST, Action::Partition, [(parent, mode)].into_iter().chain(operands)));
        tiles
    }

    /// Unregisters the tiles, if there are any, and theirs too, which `mem::forget` may have left.
    pub(crate) fn join(&mut self, parent: DataId) {
        let Some((tiles, mode)) = self.data[parent].tiles.take() else { return };
        tiles.iter().for_each(|&tile| self.join(tile));
        let operands = tiles.into_iter().map(|tile| (tile, Mode::ReadWrite));
        self.submit(Task::on(HOST, Action::Join, [(parent, mode)].into_iter().chain(operands)));
    }

    /// After the tasks that have been submitted, brings the data home and frees its replicas.
    pub(crate) fn unregister(&mut self, id: DataId) {
        self.join(id);
        self.data[id].will_be_unregistered = true;
        let (node, mode) = self.data[id].home.map_or((HOST, Mode::Write), |home| (home, Mode::ReadWrite));
        self.submit(Task::on(node, Action::Unregister, [(id, mode)]));
    }

    /// Unregisters the data whose handles were never dropped.
    pub(crate) fn unregister_all(&mut self) {
        let left: Vec<_> =
            self.data.iter().filter(|(_, data)| !data.will_be_unregistered).map(|(id, _)| id).collect();
        left.into_iter().for_each(|id| self.unregister(id));
    }
}
