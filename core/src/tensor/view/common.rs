//! The methods that shared and mutable views both have.

macro_rules! common_methods {
    ($view:ident) => {
        impl<T: Element + ?Sized> $view<'_, T> {
            /// # Safety
            ///
            /// The region is as this type's field requires.
            #[inline]
            pub(in crate::tensor) unsafe fn from_region(region: Region) -> Self {
                Self { region, _borrow: PhantomData }
            }

            #[inline]
            pub(in crate::tensor) fn region(&self) -> &Region {
                &self.region
            }

            /// The view of `layout`, which has some of its elements, each once.
            #[inline]
            fn narrowed(self, layout: Layout) -> Self {
                Self { region: self.region.with(layout), _borrow: PhantomData }
            }

            /// Where the elements lie.
            #[inline]
            pub fn layout(&self) -> &Layout {
                &self.region.layout
            }

            /// Each axis's length.
            #[inline]
            pub fn shape(&self) -> &[usize] {
                self.layout().shape()
            }

            /// How many elements apart the neighbours on each axis lie.
            #[inline]
            pub fn strides(&self) -> &[isize] {
                self.layout().strides()
            }

            /// The number of elements.
            #[inline]
            pub fn len(&self) -> usize {
                self.layout().len()
            }

            /// Whether an axis has length 0.
            #[inline]
            pub fn is_empty(&self) -> bool {
                self.layout().is_empty()
            }

            /// The bytes in one element.
            #[inline]
            pub fn element_size(&self) -> usize {
                self.region.size_of::<T>()
            }

            /// The bytes in all elements, without padding.
            #[inline]
            pub fn size(&self) -> usize {
                self.len() * self.element_size()
            }

            /// The length of the slice that `pack` fills: in elements, or for an untyped view in bytes.
            #[inline]
            pub fn packed_len(&self) -> usize {
                if T::SIZE.is_some() { self.len() } else { self.size() }
            }

            /// The address of the element of index 0 on each axis. If there is none, it means nothing.
            #[inline]
            pub fn as_ptr(&self) -> *const u8 {
                self.region.first::<T>()
            }

            /// Whether `pointer` points into one of the elements. Padding is not inside.
            pub fn contains_pointer<U: ?Sized>(&self, pointer: *const U) -> bool {
                self.region.contains(pointer.addr())
            }

            /// Whether the shapes and the element sizes are equal, which is how StarPU compares tensors.
            pub fn is_like<U: Element + ?Sized>(&self, other: &View<'_, U>) -> bool {
                self.shape() == other.shape() && self.element_size() == other.element_size()
            }

            /// See [`Layout::footprint`].
            pub fn footprint(&self) -> crate::model::footprint::Buffer {
                self.layout().footprint(self.element_size())
            }

            /// See [`Layout::describe`].
            pub fn describe(&self) -> impl core::fmt::Display + use<T> {
                self.layout().describe(self.element_size())
            }

            /// Keeps `range` of `axis`. See [`Layout::slice`].
            #[inline]
            pub fn slice(
                self,
                axis: usize,
                range: impl core::ops::RangeBounds<usize>,
            ) -> Result<Self, Error> {
                self.layout().slice(axis, range).map(|layout| self.narrowed(layout))
            }

            /// Keeps one `index` of `axis`, and drops the axis. See [`Layout::select`].
            #[inline]
            pub fn select(self, axis: usize, index: usize) -> Result<Self, Error> {
                self.layout().select(axis, index).map(|layout| self.narrowed(layout))
            }

            /// Keeps every `step`th element of `axis`. See [`Layout::step`].
            #[inline]
            pub fn step(self, axis: usize, step: isize) -> Result<Self, Error> {
                self.layout().step(axis, step).map(|layout| self.narrowed(layout))
            }

            /// Runs `axis` backwards. See [`Layout::reverse`].
            #[inline]
            pub fn reverse(self, axis: usize) -> Result<Self, Error> {
                self.step(axis, -1)
            }

            /// Makes the old `axes[k]` axis `k`. See [`Layout::permute`].
            #[inline]
            pub fn permute(self, axes: &[usize]) -> Result<Self, Error> {
                self.layout().permute(axes).map(|layout| self.narrowed(layout))
            }

            /// Reverses the order of the axes.
            #[inline]
            #[must_use]
            pub fn transpose(self) -> Self {
                let layout = self.layout().transpose();
                self.narrowed(layout)
            }

            /// Cuts `axis` before `index`. See [`Layout::split_at`].
            #[inline]
            pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self), Error> {
                let (front, back) = self.layout().split_at(axis, index)?;
                // The two have no index in common.
                Ok((Self { region: self.region.with(front), _borrow: PhantomData }, self.narrowed(back)))
            }
        }

        impl<T: Element + ?Sized, const RANK: usize> core::ops::Index<[usize; RANK]> for $view<'_, T> {
            type Output = T;

            #[inline]
            #[track_caller]
            fn index(&self, index: [usize; RANK]) -> &T {
                let Some(element) = self.get(&index) else { common::no_element(&index, self.shape()) };
                element
            }
        }

        impl<T: Element + ?Sized> core::fmt::Debug for $view<'_, T> {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                f.debug_struct(stringify!($view))
                    .field("layout", self.layout())
                    .field("element_size", &self.element_size())
                    .finish_non_exhaustive()
            }
        }
    };
}

#[cold]
#[track_caller]
pub(super) fn no_element(index: &[usize], shape: &[usize]) -> ! {
    panic!("index {index:?} is not within shape {shape:?}")
}
