//! Numbers and text as bytes. Numbers are little-endian, and text is its length and then its UTF-8.

/// Takes the bytes of a record. It keeps any failure to itself, for whoever finishes the bank.
pub trait Sink {
    fn put(&mut self, bytes: &[u8]);
}

/// Counts bytes.
impl Sink for u32 {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        *self = self.saturating_add(bytes.len() as u32);
    }
}

impl dyn Sink + '_ {
    #[inline]
    pub(crate) fn u32(&mut self, value: u32) {
        self.put(&value.to_le_bytes());
    }

    #[inline]
    pub(crate) fn u64s(&mut self, values: &[u64]) {
        values.iter().for_each(|value| self.put(&value.to_le_bytes()));
    }

    #[inline]
    pub(crate) fn f64s(&mut self, values: &[f64]) {
        values.iter().for_each(|value| self.put(&value.to_le_bytes()));
    }

    #[inline]
    pub(crate) fn text(&mut self, text: &str) {
        self.u32(text.len() as u32);
        self.put(text.as_bytes());
    }
}

/// Gives the bytes of a record.
pub trait Source {
    /// Fills `bytes`, unless the record has too few or they cannot be read.
    fn take(&mut self, bytes: &mut [u8]) -> Option<()>;
}

impl Source for &[u8] {
    #[inline]
    fn take(&mut self, bytes: &mut [u8]) -> Option<()> {
        self.split_off(..bytes.len()).map(|taken| bytes.copy_from_slice(taken))
    }
}

impl dyn Source + '_ {
    pub(crate) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.take(&mut bytes).map(|()| bytes)
    }

    #[inline]
    pub(crate) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub(crate) fn fill_f64s(&mut self, values: &mut [f64]) -> Option<()> {
        values.iter_mut().try_for_each(|value| self.u64().map(|bits| *value = f64::from_bits(bits)))
    }

    pub(crate) fn f64s<const N: usize>(&mut self) -> Option<[f64; N]> {
        let mut values = [0.0; N];
        self.fill_f64s(&mut values).map(|()| values)
    }

    /// Whether the next text is `text`. If it is, all of it has been taken.
    #[inline]
    pub(crate) fn is_text(&mut self, text: &str) -> bool {
        self.u32() == Some(text.len() as u32) && text.bytes().all(|byte| self.u8() == Some(byte))
    }
}
