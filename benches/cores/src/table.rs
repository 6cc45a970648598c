//! The results as Markdown.

use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::{LIBRARIES, Row};

/// The processor and the system. It names no host or user, as people send it to others.
pub fn describe_machine(cpus: usize) -> String {
    let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing())).ok();
    let processor = system.as_ref().and_then(|system| system.cpus().first());
    let processor = processor.map_or("unknown processor", |cpu| cpu.brand().trim());
    let cores =
        System::physical_core_count().map_or(String::new(), |cores| format!(", physical cores: {cores}"));
    let os = System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into());
    format!("{processor} ({}); usable CPUs: {cpus}{cores}; {os}", std::env::consts::ARCH)
}

pub fn write(machine: &str, threads: &[usize], rows: &[Row]) -> String {
    let line = |first: &str, second: &str, cell: &dyn Fn(usize) -> String| {
        format!("| {first} | {second} | {} |\n", (0..threads.len()).map(cell).collect::<Vec<_>>().join(" | "))
    };
    let mut text = format!(
        "# Speed-up over the plain program\n\n{machine}\n\nEach figure is the median of paired samples, and more is better. \
         The numbered columns are threads. Each library has its defaults, and is called from the main thread.\n\n"
    );
    text += &line("Program, and its plain time", "Library", &|at| threads[at].to_string());
    text += &line("---", "---", &|_| "---:".into());
    for row in rows {
        for (index, library) in LIBRARIES.iter().enumerate() {
            text += &line(if index == 0 { &row.name } else { "" }, library, &|at| {
                format!("{:.2}", row.speed_ups[index][at])
            });
        }
    }
    text
}
