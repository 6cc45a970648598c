//! Measuring every implementation at every size, and what a frozen model says if that was not done.

use granule::model::{Basis, Calibration, HeapModel, Kind, Refused, SharedModel, Variants, Work};

use crate::support::*;

#[test]
fn every_implementation_is_calibrated_at_every_size_and_only_once() {
    let (dir, sizes) = (tempfile::tempdir().unwrap(), [4, 64, 1_000, 1_010, 16_384]);
    let calls = |mode, sizes: &[usize]| {
        let pool = builder(dir.path()).calibration(mode).build().unwrap();
        let (variants, mut calls) = (Variants::new(pool.model("op", Kind::History), 3), [0; 3]);
        let op = |variant: usize, input: &mut Option<usize>| {
            assert!(sizes.contains(&input.take().unwrap()));
            calls[variant] += 1;
        };
        variants.calibrate(sizes.iter().copied(), Some, op).unwrap();
        calls
    };
    assert_eq!(calls(Calibration::Frozen, &sizes), [0; 3]);
    assert_eq!(calls(Calibration::Learn, &sizes[..3]), [30; 3]);
    // 1,010 is in the class of 1,000. A model that can answer for 16,384 by its fit must still measure it.
    assert_eq!(calls(Calibration::AsNeeded, &sizes), [10; 3]);
    assert_eq!(calls(Calibration::Learn, &sizes), [0; 3]);
    assert_eq!(calls(Calibration::Reset, &sizes), [40; 3]);
    let mut model = saved(dir.path(), "op");
    for (variant, size) in (0..3).flat_map(|variant| [4, 64, 1_024, 16_384].map(|size| (variant, size))) {
        assert_eq!(model.predict(CPU, variant, &Work::sized(size)).basis(), Basis::Measured);
    }
}

#[test]
fn calibration_takes_turns_spares_no_slow_one_and_stops_at_a_bad_time() {
    let (model, tasks) = (SharedModel::new("op", HeapModel::new(Kind::History)), [1, 2].map(Work::sized));
    model.set_min_samples(3);
    model.record(CPU, 0, &tasks[1], 1.0).unwrap();
    let mut calls = Vec::new();
    let measure = |implementation, task| {
        calls.push(10 * task + implementation);
        [1.0, 1e6][implementation]
    };
    model.calibrate(CPU, 2, &tasks, measure).unwrap();
    assert_eq!(calls, [0, 1, 0, 1, 0, 1, 10, 11, 10, 11, 11]);
    assert_eq!(model.calibrate(CPU, 3, &tasks, |_, _| f64::NAN), Err(Refused::Sample));
    assert_eq!(model.calibrate(CPU, usize::MAX, &tasks, |_, _| 1.0), Err(Refused::Full));
}

#[cfg(unix)]
mod output {
    use std::env;

    use granule::model;

    use super::*;
    use crate::processes::{assert_warns_once, warnings};

    #[test]
    fn a_frozen_run_warns_once_and_only_if_it_must_guess() {
        if is_child() {
            let (op, size) = (model::shared("op", Kind::History), env::var("SIZE").unwrap().parse().unwrap());
            for _ in 0..30 {
                let chosen = op.choose(CPU, 3, &Work::sized(size));
                op.record(CPU, chosen, &Work::sized(size), [1.0, 1.5, 400.0][chosen]).unwrap();
            }
            return;
        }
        let dir = tempfile::tempdir().unwrap();
        let run = |mode: &str, size: &str| {
            let mut command = child(dir.path());
            command.envs([("GRANULE_CALIBRATE", mode), ("SIZE", size)]);
            command
        };
        assert_warns_once(
            &mut run("frozen", "10"),
            "\"op\" is frozen with too few samples of a task of size 10,",
        );
        for (mode, size) in [("learn", "10"), ("learn", "1000"), ("frozen", "10")] {
            assert_eq!(warnings(&mut run(mode, size)), [""; 0], "{mode} at {size}");
        }
        assert_warns_once(&mut run("frozen", "100"), "call `calibrate`");
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn the_progress_bar_is_drawn_on_a_terminal_only() {
        use std::io::Read;
        use std::os::fd::FromRawFd;
        use std::{fs, ptr};

        if is_child() {
            let op = model::shared("o\u{1b}p", Kind::History);
            return op.calibrate(CPU, 2, &[Work::sized(1)], |_, _| 1.0).unwrap();
        }
        let [piped, shown] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        assert_eq!(warnings(&mut child(piped.path())), [""; 0]);
        let (mut master, mut slave) = (0, 0);
        // SAFETY: both pointers are writable, the others may be null, and nothing else owns the new descriptors.
        let [mut screen, terminal] = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, ptr::null_mut(), ptr::null(), ptr::null()), 0);
            [master, slave].map(|descriptor| fs::File::from_raw_fd(descriptor))
        };
        warnings(child(shown.path()).stderr(terminal));
        let mut text = String::new();
        // Once the terminal is closed and drained, reading fails.
        screen.read_to_string(&mut text).unwrap_err();
        let frames: Vec<_> = text.trim().split('\r').collect();
        assert_eq!(frames.len(), 21, "{text:?}");
        assert!(frames[10].ends_with("p [###############               ]  50%"), "{text:?}");
        assert!(
            frames[20].ends_with("#] 100%") && text.ends_with('\n') && !text.contains('\u{1b}'),
            "{text:?}"
        );
    }
}
