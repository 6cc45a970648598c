//! Tells the optimiser that a chunk of a mutable slice is reached in only one way.

/// Passes `visit` the start of `slice`, within a function that has the slice as a `&mut` argument.
///
/// LLVM marks such an argument `noalias`. It then knows that the body's writes leave the closure's captured variables
/// alone, so it keeps those in registers and can vectorise the body, as in the plain loop.
///
/// This is safe code, and claims nothing that `&mut` does not: rustc gives the argument `noalias` whenever it does not
/// inline the function itself. The claim lasts only for the call, and allows any access through a pointer derived from
/// the one that `visit` gets, on any thread. Such pointers stay valid after the call, as the result of
/// `slice.iter_mut()` does. So items may outlive the call, or go to another thread during it. Unsafe callers must only
/// make `slice` of elements that nothing else uses, now or while those items live.
#[inline(always)]
pub(crate) fn exclusively<T, R, V: FnOnce(*mut T) -> R>(slice: &mut [T], visit: V) -> R {
    #[inline]
    fn with_noalias<T, R, V: FnOnce(*mut T) -> R>(slice: &mut [T], visit: V) -> R {
        visit(slice.as_mut_ptr())
    }
    // rustc's inliner would drop the argument's `noalias`. It does not see through a function pointer, whereas LLVM's
    // does, and keeps the attribute's meaning.
    let call: fn(&mut [T], V) -> R = with_noalias;
    call(slice, visit)
}
