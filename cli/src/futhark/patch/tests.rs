use super::*;

const SAMPLE: &str = include_str!("sample.c");

fn patch_bytes(source: &[u8], name: &str, lines: Lines) -> Result<Vec<u8>, String> {
    let Source::Multicore(program) = classify(source.into()) else { return Err("passed through".into()) };
    program.patch(Path::new(name), lines).map_err(|error| format!("{error:#}"))
}

fn patch(source: &str) -> Result<String, String> {
    patch_bytes(source.as_bytes(), "sample.c", Lines::Own).map(|bytes| String::from_utf8(bytes).unwrap())
}

fn program_line(patched: &str) -> &str {
    patched.lines().find(|line| line.contains("granule_program[]")).unwrap()
}

#[test]
fn the_scheduler_is_replaced_and_before_it_only_the_thread_option_changes() {
    let patched = patch(SAMPLE).unwrap();
    assert!(patched.starts_with(&SAMPLE.split_once(START).unwrap().0.replace(LAX_OPTION, STRICT_OPTION)));
    assert!(patched.contains(ADAPTER) && !patched.contains("int scheduler_steal"));
    assert!(matches!(classify(patched.into()), Source::Patched(_)));
}

#[test]
fn after_the_scheduler_only_errors_scratch_arrays_atomics_and_histograms_change() {
    let patched = patch(SAMPLE).unwrap();
    let (old, new) = (SAMPLE.split_once(END).unwrap().1, patched.split_once(OUR_END).unwrap().1);
    assert_eq!(old.lines().count(), new.lines().count());
    let changed = old.lines().zip(new.lines()).filter(|(old, new)| old != new).map(|(_, new)| new.trim());
    assert_eq!(
        changed.collect::<Vec<_>>(),
        [
            "char *futhark_context_get_error(struct futhark_context *ctx) { \
             return granule_take_error(&ctx->scheduler, &ctx->error_lock, &ctx->error);",
            "err = GRANULE_SCRATCH(ctx, &parts_8, &parts_8_cached_sizze_9, (int64_t) 8 * nsubtasks_7);",
            "err = GRANULE_SCRATCH(ctx, &parts_8, &parts_8_cached_sizze_9, (int64_t) 4 * (nsubtasks_7 * m_5));",
            "granule_free_scratch(&ctx->scheduler.spares, parts_8, parts_8_cached_sizze_9);",
            "old_1 = GRANULE_FETCH(add, +, &((int32_t *) mem_9.mem)[(bin)], 1, RELAXED);",
            "if (sle64((info.nsubtasks > 1 ? 1 : 8) * sext_i32_i64(nsubtasks_7) * bins, iterations)) \
             return index_3 + (int64_t) 256;",
            "return granule_execute_atomic_task(&ctx->scheduler, &futhark_mc_atomic_seg_hist_parloop_8_task);",
            "int err = 0; int32_t *granule_held = NULL;",
            "int32_t continue_9 = 0;",
            "continue_9 = GRANULE_SWAP_LOCK(false, &granule_held, &((int32_t *) hist_locks_mem_8.mem)[bin], &old, 1, 0, \
             SUCCESS, FAILURE);",
            "cleanup: granule_unlock(granule_held);",
            "if (0 && sle64(sext_i32_i64(nsubtasks_8) * bins, iterations)) return 0;",
            "lock_lock(&ctx->lock); granule_set_error_aside(&ctx->scheduler, &ctx->error_lock, &ctx->error);"
        ]
    );
}

#[test]
fn operations_with_arrays_get_fewer_subtasks_and_never_more_than_their_slots() {
    let patched = patch(SAMPLE).unwrap();
    let rows = patched.lines().skip_while(|line| !line.contains("granule_splits[] =")).skip(1);
    assert_eq!(
        rows.take_while(|line| *line != "};").map(str::trim).collect::<Vec<_>>(),
        [
            r#"{"futhark_mc_segred_task_3", GRANULE_STATIC_COARSE, INT32_MAX, true},"#,
            r#"{"futhark_mc_seghist_task_4", GRANULE_STATIC_PER_THREAD, INT32_MAX, true},"#,
            r#"{"futhark_mc_seghist_task_6", GRANULE_STATIC_PER_THREAD, 256, true},"#,
            r#"{"futhark_mc_segscan_task_7", GRANULE_STATIC, 256, true},"#,
            r#"{"futhark_mc_segscan_task_9", GRANULE_STATIC_PER_THREAD, INT32_MAX, true},"#,
            "{NULL, GRANULE_STATIC, INT32_MAX, true}"
        ]
    );
    let unknown = patch(&SAMPLE.replace("0.25.27", "0.27.1")).unwrap();
    assert!(unknown.contains("{NULL, GRANULE_STATIC, 256, true}") && !unknown.contains("INT32_MAX, true"));
}

#[test]
fn a_nested_version_may_write_only_the_outside_memory_that_the_outer_one_does() {
    let is_dropped = |nested_statement: &str| {
        let captures =
            "struct memblock out_1 = {task->free_out_1};\nstruct memblock in_2 = {task->free_in_2};";
        let code = format!(
            "int futhark_mc_outer(void) {{\n{captures}\n((float *) out_1.mem)[i] = x;\n}}
             int futhark_mc_loop(void) {{\n{nested_statement}\n}}
             int futhark_mc_nested(void) {{\n{captures}\nloop.fn = futhark_mc_loop;\n}}
             int entry(void) {{\ntask.top_level_fn = futhark_mc_outer; task.nested_fn = futhark_mc_nested;\n}}"
        );
        nested::outer_only(&code).contains("futhark_mc_outer")
    };
    for (statement, expected) in [
        ("((float *) in_2.mem)[i] = x;", true),
        ("lmad_copy_4b(ctx, 1, (uint32_t *) in_2.mem, 0, (uint32_t *) out_1.mem);", true),
        ("old = __atomic_fetch_add(&((int32_t *) in_2.mem)[i], 1);", true),
        ("if (memblock_set(ctx, &alias_3, &in_2) != 0)", true),
        ("if (futrts_f(ctx, &result_3, in_2) != 0)", true),
        ("float x = ((float *) in_2.mem)[i];", false),
        ("lmad_copy_4b(ctx, 1, (uint32_t *) out_1.mem, 0, (uint32_t *) in_2.mem);", false),
        ("((float *) local_3)[i] = x;", false),
    ] {
        assert_eq!(is_dropped(statement), expected, "{statement}");
    }
}

#[test]
fn an_unknown_interface_is_named() {
    for (old, new, cause) in [
        ("// End of scheduler.h", "", "no line `// End of scheduler.h`"),
        ("// start of scheduler.h", "// Start of scheduler.h", "no line `// start of scheduler.h`"),
        ("// End of scheduler.h", "// End of scheduler.h\n// End of scheduler.h", "several lines"),
        ("BACKEND_multicore", "BACKEND_ispc", "its back end is ispc"),
        ("nsubtasks_7 = info.nsubtasks", "scheduler_steal()", "it calls `scheduler_steal`"),
        ("info.nsubtasks", "info.remainder", "it uses `info.remainder`"),
        ("scheduler.workers[0]", "scheduler.num_threads", "it uses `scheduler.num_threads`"),
        ("loop.fn", "loop.priority", "it uses `loop.priority`"),
        ("inner.sched", "inner.fn", "it uses `inner.fn`"),
        ("lock_lock(&ctx->lock)", "take(ctx)", "`futhark_entry_main` does not lock the context"),
        ("context_get_error", "context_error", "it does not define `futhark_context_get_error`"),
        ("int subtask_id, int tid", "int tid", "`futhark_mc_segred_parloop_1` takes"),
    ] {
        let error = patch(&SAMPLE.replace(old, new)).unwrap_err();
        assert!(
            error.starts_with("sample.c (from Futhark 0.25.27) does not") && error.contains(cause),
            "{error}"
        );
    }
}

#[test]
fn other_files_are_not_ours_to_change() {
    let sequential = "// Generated by Futhark 0.25.27.\n#define FUTHARK_BACKEND_c\nstruct futhark_context;\n";
    let own_scheduler = "// start of scheduler.h\nint main(void) {}\n// End of scheduler.h\n";
    for source in ["", sequential, own_scheduler, "#define FUTHARK_BACKEND_multicore\n"] {
        assert_eq!(patch(source).unwrap_err(), "passed through");
    }
}

#[test]
fn line_endings_and_encodings_are_kept() {
    let plain = patch(SAMPLE).unwrap();
    assert_eq!(patch(&SAMPLE.replace('\n', "\r\n")).unwrap(), plain.replace('\n', "\r\n"));
    assert_eq!(patch(&format!("\u{feff}{SAMPLE}")).unwrap(), format!("\u{feff}{plain}"));
    let latin = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<_>>();
    assert_eq!(patch_bytes(&latin(SAMPLE), "sample.c", Lines::Own).unwrap(), latin(&plain));
}

#[test]
fn sites_are_named_for_the_file_and_its_operations() {
    let plain = patch(SAMPLE).unwrap();
    assert_eq!(program_line(&patch(&SAMPLE.replace("puts", "perror")).unwrap()), program_line(&plain));
    assert_ne!(program_line(&patch(&SAMPLE.replace("m_5", "m_6")).unwrap()), program_line(&plain));
    let odd = String::from_utf8(patch_bytes(SAMPLE.as_bytes(), "a\"\n.c", Lines::Original).unwrap()).unwrap();
    assert_eq!(program_line(&odd), program_line(&plain).replace("sample", "a__"));
    assert!(odd.starts_with(concat!(r#"#line 1 "\141\042\012\056\143""#, "\n// Generated")));
    assert!(odd.contains("\n#line 13\nchar *futhark_context_get_error"));
}

#[test]
fn a_file_cut_short_anywhere_is_no_panic() {
    let patched =
        (0..SAMPLE.len()).filter(|&len| patch_bytes(&SAMPLE.as_bytes()[..len], "a.c", Lines::Own).is_ok());
    assert_eq!(patched.min(), SAMPLE.find("(&ctx->scheduler, 0, 0)").map(|at| at + 1));
}
