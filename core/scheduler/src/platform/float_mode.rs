//! A thread's floating-point mode: its rounding direction, whether it flushes subnormals to zero, and which
//! exceptions trap. The flags that record past exceptions are not part of it.
//!
//! A thread that runs part of another's call takes that caller's mode meanwhile. A result would otherwise depend on
//! which thread happened to run which item.

/// The floating-point mode that some thread had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatMode(control::Bits);

impl FloatMode {
    /// This thread's mode.
    #[inline]
    pub fn current() -> Self {
        Self(control::read())
    }

    /// Calls `op` in this mode. The thread has its own mode again afterwards, even if `op` panics.
    #[inline]
    pub fn run<R>(self, op: impl FnOnce() -> R) -> R {
        let _restore = self.enter();
        op()
    }

    /// Makes this the thread's mode until the result is dropped.
    #[inline]
    pub(crate) fn enter(self) -> impl Sized {
        Restore(self.replace_current())
    }

    /// Makes this the thread's mode, and returns the one before.
    #[cfg_attr(target_os = "none", inline(never))]
    fn replace_current(self) -> Self {
        let before = Self::current();
        // Writing the register costs far more than reading it.
        if before != self {
            // SAFETY: a `FloatMode` comes only from `read`.
            unsafe { control::write(self.0) };
        }
        before
    }
}

/// Puts a mode back when it is dropped.
struct Restore(FloatMode);

impl Drop for Restore {
    #[inline]
    fn drop(&mut self) {
        self.0.replace_current();
    }
}

// Each `write` must be given bits that `read` returned. Rust assumes the default mode, but only unsafe or foreign
// code can have left it, and that code's own work is all that runs in the other mode.
cfg_select! {
    // The Intel SDM, volume 1, sections 8.1.5 and 10.2.3. C's `long double` uses the x87 unit.
    all(not(miri), any(target_arch = "x86", target_arch = "x86_64"), target_feature = "sse") => {
        mod control {
            use core::arch::asm;
            use core::mem::MaybeUninit;

            /// `MXCSR` without its flags, and the x87 control word.
            pub(super) type Bits = (u32, u16);

            const FLAGS: u32 = 0x3f;

            #[inline]
            fn registers() -> Bits {
                let (mut sse, mut x87) = (MaybeUninit::<u32>::uninit(), MaybeUninit::<u16>::uninit());
                // SAFETY: each instruction stores one register in a variable of its size.
                unsafe {
                    asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) sse.as_mut_ptr(), in(reg) x87.as_mut_ptr(), options(nostack, preserves_flags));
                    (sse.assume_init(), x87.assume_init())
                }
            }

            #[inline]
            pub(super) fn read() -> Bits {
                let (sse, x87) = registers();
                (sse & !FLAGS, x87)
            }

            pub(super) unsafe fn write((sse, x87): Bits) {
                let sse = sse | registers().0 & FLAGS;
                // SAFETY: the CPU has held these bits, so it accepts them. The x87 flags are cleared, as a raised
                // one would trap at the next instruction if the new word unmasked it.
                unsafe { asm!("ldmxcsr [{}]", "fnclex", "fldcw [{}]", in(reg) &sse, in(reg) &x87, options(nostack)) };
            }
        }
    }
    // `FPCR` holds only controls; the flags are in `FPSR`.
    all(not(miri), target_arch = "aarch64", target_feature = "neon") => {
        mod control {
            use core::arch::asm;

            pub(super) type Bits = u64;

            #[inline]
            pub(super) fn read() -> Bits {
                let bits;
                // SAFETY: it reads a register that the floating-point unit has at every privilege level.
                unsafe { asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
                bits
            }

            pub(super) unsafe fn write(bits: Bits) {
                // SAFETY: the CPU has held these bits, so it accepts them.
                unsafe { asm!("msr fpcr, {}", in(reg) bits, options(nostack, preserves_flags)) };
            }
        }
    }
    all(not(miri), target_arch = "arm", target_abi = "eabihf") => {
        mod control {
            use core::arch::asm;

            pub(super) type Bits = u32;

            /// The bits of `FPSCR` for half precision, default NaNs, flushing, rounding and traps.
            const CONTROLS: u32 = 0x07c8_9f00;

            #[inline]
            fn register() -> u32 {
                let bits;
                // SAFETY: it reads a register that every target with this ABI has.
                unsafe { asm!("vmrs {}, fpscr", out(reg) bits, options(nostack, preserves_flags)) };
                bits
            }

            #[inline]
            pub(super) fn read() -> Bits {
                register() & CONTROLS
            }

            pub(super) unsafe fn write(bits: Bits) {
                // SAFETY: the CPU has held these controls, and the other bits stay as they are.
                unsafe { asm!("vmsr fpscr, {}", in(reg) bits | register() & !CONTROLS, options(nostack)) };
            }
        }
    }
    // ISO C offers only the rounding direction. On RISC-V that is the whole mode.
    all(not(miri), unix) => {
        mod control {
            pub(super) type Bits = core::ffi::c_int;

            unsafe extern "C" {
                safe fn fegetround() -> Bits;
                fn fesetround(direction: Bits) -> Bits;
            }

            #[inline]
            pub(super) fn read() -> Bits {
                fegetround()
            }

            pub(super) unsafe fn write(direction: Bits) {
                // SAFETY: `fegetround` has returned this direction.
                unsafe { fesetround(direction) };
            }
        }
    }
    // Software floats and WebAssembly have one mode.
    _ => {
        mod control {
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            pub(super) struct Bits;

            #[inline]
            pub(super) fn read() -> Bits {
                Bits
            }

            pub(super) unsafe fn write(_: Bits) {}
        }
    }
}
