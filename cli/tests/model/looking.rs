//! The commands that change no model.

use std::fs;

use granule::model::Work;
use granule::raw::{LoopKey, Saved};

use crate::{Home, assert_has, data, stdout};

#[test]
fn info_gives_the_cpus_clock_and_folder() {
    let home = Home::new();
    let info = stdout(
        home.command(&["info"])
            .env("GRANULE_NUM_THREADS", "3")
            .env("GRANULE_HOSTNAME", "n7")
            .output()
            .unwrap(),
    );
    let folder = home.path("store").join("n7");
    assert_has(
        &info,
        &[
            "CPUs",
            "threads 3, set by GRANULE_NUM_THREADS",
            "GHz",
            folder.to_str().unwrap(),
            "kappa not saved",
        ],
    );
    assert!(!home.path("store").exists());
}

#[test]
fn list_summarises_the_store_or_a_folder_and_goes_on_past_a_bad_file() {
    let home = Home::new();
    assert_eq!(home.json(&["model", "list"]), serde_json::json!([]));
    ["a/b", "op"].into_iter().for_each(|symbol| home.learn(symbol));
    assert_has(&home.run(&["model", "list"]), &["a/b power 2 20 cpu0", "op power 2 20 cpu0"]);
    assert_has(&home.run(&["model", "list", &data("unversioned")]), &["memset_linear power 168 cpu0"]);
    fs::write(home.json(&["model", "list"])[0]["path"].as_str().unwrap(), "{").unwrap();
    let output = home.command(&["model", "list"]).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&output.stdout), &["op power"]);
}

#[test]
fn show_prints_a_table_json_or_starpus_text() {
    let home = Home::new();
    home.learn("op");
    assert_has(&home.run(&["model", "show", "op"]), &["fit: 2.000·size^1.000 µs", "10000 20.00 ms 0.0% 10"]);
    assert_eq!(home.json(&["model", "show", "op"])["series"][0]["rows"][0]["mean_us"], 200.0);
    let file = data("45/multi_device.demo");
    assert_eq!(home.run(&["model", "show", "--starpu", &file]), fs::read_to_string(file + ".txt").unwrap());
    assert_eq!(
        home.json(&["model", "show", &data("45/qsort_linear.demo")])["series"][0]["starpu"]["beta"],
        1.252907
    );
    fs::write(home.path("h.bandwidth"), "# to\n0 2000\n1000 0\n").unwrap();
    assert_has(&home.run(&["model", "show", "h.bandwidth"]), &["2 memory nodes", "0 1 2000 1 0 1000"]);
}

#[test]
fn show_names_a_rayon_loop_by_the_users_function() {
    let home = Home::new();
    let body = "rayon::iter::plumbing::helper<rayon::iter::sum::SumConsumer, u64, app::steps, closure>";
    let entry = serde_json::json!({"file": "mod.rs", "line": 410, "column": 47, "body": body, "log2_len": 1,
        "work_ns": 5000, "wide_ns": 0, "halvings": 0, "threads": 2});
    let file =
        serde_json::json!({"format": "granule-model", "version": 1, "symbol": "app", "loops": [entry]});
    fs::write(home.path("app.json"), file.to_string()).unwrap();
    assert_has(&home.run(&["model", "show", "./app.json"]), &["app::steps (sum) 5.000 µs"]);
}

#[test]
fn list_says_that_a_named_folder_has_no_models() {
    let home = Home::new();
    home.learn("op");
    let output = home.command(&["model", "list", "./store"]).output().unwrap();
    assert_has(&String::from_utf8_lossy(&output.stderr), &["no models there", "--dir"]);
}

#[test]
fn show_reads_what_firmware_printed_among_other_lines() {
    let (home, report) = (Home::new(), fs::read_to_string(data("v1/everything.json")).unwrap());
    let log = format!("booting\n{}hart 1 done\n{report}OK\n", report.replace("81000", "99000"));
    fs::write(home.path("uart.log"), log.replace('\n', "\r\n")).unwrap();
    let shown = home.run(&["model", "show", "uart.log"]);
    assert_has(
        &shown,
        &["blur 1024 81.00 µs 79.10 ns 45.00 µs", "src/main.rs:12:30", "awake 1.700 µs", "uncalibrated"],
    );
    assert_eq!(shown, home.run(&["model", "show", &data("v1/everything.json")]));
}

#[test]
fn show_reads_a_log_with_timestamps_and_notes_a_report_that_is_cut_off() {
    let (home, report) = (Home::new(), fs::read_to_string(data("v1/everything.json")).unwrap());
    let log = format!("booting\n{report}{}", &report[..200]);
    let log: String = log.lines().enumerate().map(|(line, text)| format!("[{line}.250] {text}\n")).collect();
    fs::write(home.path("uart.log"), log).unwrap();
    assert_eq!(
        home.run(&["model", "show", "uart.log"]),
        home.run(&["model", "show", &data("v1/everything.json")])
    );
    assert_has(
        &home.fail(0, &["model", "embed", "uart.log"]),
        &["uart.log: line 2", "left out 1 of 2 reports"],
    );
}

#[test]
fn a_symbol_is_also_found_in_starpus_folders() {
    let home = Home::new();
    let folder = home.path(".starpu/sampling/codelets/45");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(data("45/vector_scal.demo"), folder.join("scal.alpha")).unwrap();
    assert_has(&home.run(&["model", "show", "scal"]), &["opencl0"]);
    fs::copy(data("45/qsort_linear.demo"), folder.join("scal.beta")).unwrap();
    assert_has(&home.fail(1, &["model", "show", "scal"]), &["several hosts"]);
    let for_host =
        stdout(home.command(&["model", "show", "scal"]).env("STARPU_HOSTNAME", "beta").output().unwrap());
    assert_eq!(for_host, home.run(&["model", "show", "scal.beta"]));
}

#[test]
fn predict_says_what_each_answer_rests_on() {
    let home = Home::new();
    home.learn("op");
    let [qsort, matmul, gemm, devices] = ["qsort_linear", "matmul_nonlinear", "gemm_mlr", "multi_device"]
        .map(|name| data(&format!("45/{name}.demo")));
    let footprint = format!("{:08x}", Work::new().buffer::<i32>(&[1000]).footprint());
    for (arguments, expected) in [
        (["op", "--size", "100"], "200.0 µs 0 µs measured"),
        (["op", "--size", "1e3"], "2.000 ms"),
        (["op", "--size", "20000"], "extrapolated"),
        (["op", "--size", "1e12"], "- - unknown"),
        ([&qsort, "--size", "4000"], "110.1 µs 11.01 µs measured"),
        ([&qsort, "--buffer", "1000/4"], "110.1 µs 11.01 µs measured"),
        ([&qsort, "--footprint", &footprint], "110.1 µs 11.01 µs measured"),
        ([&qsort, "--footprint", "0x1"], "unknown"),
        ([&qsort, "--buffer", "500/8"], "interpolated"),
        ([&matmul, "--flops", "8192"], "3.660 µs 91.01 ns measured"),
        ([&gemm, "--parameters", "1e6,1e4,1e4"], "221.2 µs"),
    ] {
        assert_has(&home.run(&[&["model", "predict"], &arguments[..]].concat()), &[expected]);
    }
    let chosen = home.json(&["model", "predict", &devices, "--size", "5000", "--arch", "cpu", "--impl", "1"]);
    assert_eq!((chosen.as_array().unwrap().len(), &chosen[0]["basis"]), (1, &"interpolated".into()));
}

#[test]
fn plot_draws_each_sample_and_the_fit() {
    let home = Home::new();
    let svg = home.run(&["model", "plot", &data("45/multi_device.demo"), "-o", "-"]);
    assert_has(&svg, &["multi_device (power-plus-constant)", "opencl0, impl 0", "100 µs", "10k"]);
    assert_eq!(svg.matches("<circle").count(), 40 + 5, "one for each row, and the legend's");
    assert_eq!(
        svg.lines().filter(|line| line.starts_with("<polyline") && line.matches(',').count() > 40).count(),
        5
    );

    home.run(&["model", "plot", &data("45/matmul_nonlinear.demo"), "--flops", "-o", "plot.PNG"]);
    let mut reader = png::Decoder::new(std::io::Cursor::new(fs::read(home.path("plot.PNG")).unwrap()))
        .read_info()
        .unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut pixels).unwrap();
    assert!(pixels.chunks(3).filter(|&pixel| pixel == [0, 114, 178]).count() > 2_000);

    for model in
        ["unversioned/memset_linear.demo", "45/vector_scal.demo", "v1/blas_gemm~9da1b922e015e0f6.json"]
    {
        home.run(&["model", "plot", &data(model), "-o", "plot.svg"]);
    }
    assert_has(
        &home.fail(1, &["model", "plot", &data("45/mlr_init.demo"), "-o", "none.svg"]),
        &["no samples to draw"],
    );
}

#[test]
fn embed_writes_the_table_that_the_library_tests_compile() {
    let mut files: Vec<_> = fs::read_dir(data("v1")).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| path.extension().unwrap() == "json");
    let source = stdout(Home::new().command(&["model", "embed"]).args(files).output().unwrap());
    // The table is as e8e3855 wrote it, when a loop without a name had another digest.
    let released = fs::read_to_string(data("v1/embedded.rs")).unwrap();
    let file = Saved::read(data("v1/everything.json").as_ref()).unwrap();
    let unnamed = file.loops.iter().find(|saved| matches!(saved.key(), LoopKey::Source { .. })).unwrap();
    assert_eq!(source, released.replace("0x3916c57c1c962e09", &format!("{:#018x}", unnamed.prior.digest)));
}
