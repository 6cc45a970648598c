//! Partitioning a handle, and joining it again.

use std::ops::Index;

use bytemuck::Pod;
use granule_core::tensor::Layout;

use crate::engine::{HOST, Mode, Shape};
use crate::handle::{BorrowState, RawHandle};
use crate::{Error, ErrorKind, Handle};

/// Each tile takes about a kilobyte, so more would exhaust most machines' memory.
const MOST_TILES: usize = 1 << 24;

/// The tiles of a handle, each a handle of its own. Dropping this joins them.
#[derive(Debug)]
#[must_use]
pub struct Tiles<'a, 'scope, T> {
    parent: &'a Handle<'scope, T>,
    /// The grid of tiles, in C order.
    grid: Layout,
    tiles: Vec<Handle<'scope, T>>,
}

impl<'scope, T: Pod> Handle<'scope, T> {
    /// Cuts the data into tiles of the shape `tile`; the last on each axis may be smaller. This does not wait.
    ///
    /// The tiles are parts of the replica on the host, so data that is on a device goes there first, and tiles go
    /// there when they are joined. Until then, the whole cannot be used. If the data cannot be brought to the
    /// host, every use of a tile fails, and the whole goes home with the value that it had.
    ///
    /// ```
    /// # use granule::{ThreadPool, devices::*, tensor::{Layout, ViewMut}};
    /// let fill = Kernel::<(Write<u8>,), u8>::new("fill").cpu(|(mut tile,), n| tile.iter_mut().for_each(|x| *x = n));
    /// let mut data = [0; 6];
    /// Runtime::new(ThreadPool::global())?.scope(|scope| {
    ///     let matrix = scope.register(ViewMut::new(&mut data, Layout::c(&[2, 3])?)?);
    ///     let tiles = matrix.partition(&[2, 2])?;
    ///     scope.submit(&fill, (&tiles[[0, 0]],), 1)?;
    ///     scope.submit(&fill, (&tiles[[0, 1]],), 2)
    /// })?;
    /// assert_eq!(data, [1, 1, 2, 1, 1, 2]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `tile` has another rank or a length of 0, or gives over 2²⁴ tiles; if the data is acquired or partitioned; or if
    /// there is no memory for it on the host.
    pub fn partition(&self, tile: &[usize]) -> Result<Tiles<'_, 'scope, T>, Error> {
        let (grid, tiles) = self.raw.partition(tile)?;
        Ok(Tiles { parent: self, grid, tiles: tiles.into_iter().map(Self::new).collect() })
    }
}

impl<'scope, T> Tiles<'_, 'scope, T> {
    /// How many tiles there are along each axis.
    pub fn grid(&self) -> &[usize] {
        self.grid.shape()
    }

    /// The tile at `index`, if there is one.
    pub fn get(&self, index: &[usize]) -> Option<&Handle<'scope, T>> {
        self.tiles.get(self.grid.position(index)?)
    }

    /// All tiles, the last axis varying fastest.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Handle<'scope, T>> + ExactSizeIterator + Clone {
        self.tiles.iter()
    }

    /// Makes the whole usable again, as dropping does. It does not wait. If a tile's task fails, so does the
    /// whole's next reader, but the other tiles still get home. Tiles that were never written hold zeros.
    pub fn join(self) {}
}

impl<'scope, T, const RANK: usize> Index<[usize; RANK]> for Tiles<'_, 'scope, T> {
    type Output = Handle<'scope, T>;

    #[track_caller]
    fn index(&self, index: [usize; RANK]) -> &Handle<'scope, T> {
        let Some(tile) = self.get(&index) else { panic!("tile {index:?} is not within {:?}", self.grid()) };
        tile
    }
}

impl<T> Drop for Tiles<'_, '_, T> {
    fn drop(&mut self) {
        // SAFETY: these are the tiles of our partition, and they are dropped next.
        unsafe { self.parent.raw.join(self.tiles.iter().map(|tile| &tile.raw)) };
    }
}

impl RawHandle<'_> {
    /// As [`Handle::partition`]. It gives the grid of tiles in C order, and the tiles.
    pub fn partition(&self, tile: &[usize]) -> Result<(Layout, Vec<Self>), Error> {
        let (shape, driver) = (self.shape(), self.context.driver);
        let _call = self.context.enter()?;
        self.check_borrow(Mode::ReadWrite)?;
        if tile.len() != shape.len() || tile.contains(&0) {
            return Err(Error::new(
                ErrorKind::Layout,
                format_args!("shape {shape:?} has no tiles of {tile:?}"),
            ));
        }
        let grid =
            Layout::c(&shape.iter().zip(tile).map(|(len, tile)| len.div_ceil(*tile)).collect::<Vec<_>>())?;
        if grid.len() > MOST_TILES {
            let text = format_args!("a partition has at most {MOST_TILES} tiles, not {}", grid.len());
            return Err(Error::new(ErrorKind::Layout, text));
        }
        let whole = {
            let mut engine = driver.lock();
            engine.allocate_on_host(self.id)?;
            engine.data[self.id].region(HOST)
        };
        let cut = |number: usize| {
            let mut layout = whole.layout;
            for (axis, (&count, &step)) in grid.shape().iter().zip(grid.strides()).enumerate() {
                let start = number / step as usize % count * tile[axis];
                layout = layout.slice(axis, start..shape[axis].min(start.saturating_add(tile[axis])))?;
            }
            Ok((Shape::new(&layout, self.shape.element_size, self.shape.align), whole.with_layout(layout)))
        };
        let parts = (0..grid.len()).map(cut).collect::<Result<Vec<_>, Error>>()?;
        let shapes: Vec<_> = parts.iter().map(|(shape, _)| *shape).collect();

        self.borrow_state.set(BorrowState::Partitioned);
        let mut engine = self.context.lock_for_task();
        let ids = engine.partition(self.id, parts, self.is_read_only);
        driver.proceed(engine);
        let handle = |(id, shape)| {
            let mut tile = Self::new(self.context, id, shape, self.is_written.get());
            (tile.is_tile, tile.is_read_only) = (true, self.is_read_only);
            tile
        };
        Ok((grid, ids.into_iter().zip(shapes).map(handle).collect()))
    }

    /// Ends the handle's partition.
    ///
    /// # Safety
    ///
    /// It has one, whose `tiles` these are. Neither they nor their own tiles are used again.
    pub unsafe fn join<'a>(&'a self, mut tiles: impl ExactSizeIterator<Item = &'a Self>) {
        let is_written = tiles.len() == 0 || tiles.any(|tile| tile.is_written.get());
        self.is_written.set(self.is_written.get() || is_written);
        let mut engine = self.context.driver.lock();
        engine.join(self.id);
        self.borrow_state.set(BorrowState::Shared(0));
        self.context.driver.proceed(engine);
    }
}
