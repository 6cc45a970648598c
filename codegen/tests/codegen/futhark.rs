//! What Futhark's printer omits is restored only where it is certain.

use granule_codegen::futhark::{Release, import, recover_atomics};
use granule_codegen::{Form, Program};

use crate::function;

const RETRY_LOOP: &str = "var new: f32 var old: f32 var done: i32
    done <- 0i32
    old <- m<volatile f32>[n]
    var bits: i32
    bits <- to_bits32 (old)
    while eq_i32 (done) (0i32) {
      new <- old
      new <- fadd32 (new) (1.0f32)
      AtomicOp
      old <- from_bits32 (bits)
    }";

fn recovered(text: &str) -> Program {
    let mut program = Program::parse(text).unwrap();
    recover_atomics(&mut program);
    program
}

fn imported(body: &str, c: &str) -> Result<String, String> {
    let program = import(Release::ALL[0], &function(body), &format!("\n{c}"));
    program.map(|program| program.to_string()).map_err(|error| error.to_string())
}

#[test]
fn a_retry_loop_gets_its_compare_exchange_back() {
    let newer =
        RETRY_LOOP.replace("to_bits32", "fptobits_f32_i32").replace("from_bits32", "bitstofp_i32_f32");
    for text in [RETRY_LOOP, &newer.replace("      new", "  @ a b.fut:1:2-3->c.fut:4:5-6\n new")] {
        let program = recovered(&function(text)).to_string();
        assert!(program.contains("done <- atomic_compare_exchange(m<f32>[n], old, new)\n    }"), "{program}");
    }
}

#[test]
fn anything_that_only_resembles_one_is_left_and_refused() {
    let changes = [
        ("volatile ", ""),
        ("done <- 0i32", "done <- 1i32"),
        ("new <- old", "new <- 2.0f32"),
        ("AtomicOp", "n <- 0i64 AtomicOp"),
        ("AtomicOp", "AtomicOp new <- old"),
        ("old <- from_bits32", "new <- from_bits32"),
    ];
    for (old, new) in changes {
        assert!(
            recovered(&function(&RETRY_LOOP.replace(old, new))).generate(Form::Library).is_err(),
            "{new}"
        );
    }
}

fn failure(condition: &str, backtrace: &str) -> String {
    format!(
        "if (!{condition}) {{\nset_error(ctx, msgprintf(\"Error: %s\", \"a, \\\"-> #\", \"{backtrace}\"));\n"
    )
}

#[test]
fn assertions_get_their_backtraces_in_the_order_of_the_c() {
    let body = "var ok_1: bool var ok_2: bool assert({}, ok_1)
        SegOp s { iter { n } seq { parloop p { body { assert({}, ok_2) } } } }";
    let (outer, inner) =
        (failure("ok_1", r"-> #0  a #b.fut:1\n   #1  c.fut:2\n"), failure("ok_2", r"-> #0  d\n"));
    let text = imported(body, &[&*inner, &outer].concat()).unwrap();
    assert!(text.contains(r#"ok_1, "a #b.fut:1", "c.fut:2")"#) && text.contains(r#"ok_2, "d")"#), "{text}");
    for c in [[&*outer, &inner].concat(), inner.clone(), [&*inner, &outer, &outer].concat()] {
        assert!(imported(body, &c).unwrap_err().contains("Futhark's C has"), "{c}");
    }
}

const VARIABLES: &str = "var mem_1: mem var i_2: i64 var x_3: i8 var old_4: i8 var continue_5: i32";

#[test]
fn an_atomic_gets_its_operator_and_operands() {
    let cell =
        "&((int8_t *) mem_1.mem)[sext_i64_i32((zpi_2 - (int64_t) -1) * i_2 + squot64(i_2, (int64_t) 3))]";
    let index = "add_nw64 (mul_nw64 (sub_nw64 (i_2) (-1i64)) (i_2)) (squot64 (i_2) (3i64))";
    let atomic = |c: &str| imported(&format!("{VARIABLES} AtomicOp"), c);
    let xor = format!("old_4 = __atomic_fetch_xor({cell}, (int8_t) x_3, __ATOMIC_RELAXED);");
    assert!(atomic(&xor).unwrap().contains(&format!("old_4 <- atomic_xor(mem_1<i8>[{index}], x_3)")));
    for (value, statement) in [(1, format!(" lock(\"mem_1\", {index})")), (0, "unlock(\"mem_1\")".into())] {
        let swap = format!("continue_5 = __atomic_compare_exchange_n({cell}, &old_4, {value}, 0, A, B);");
        assert!(atomic(&swap).unwrap().contains(&statement), "{swap}");
    }
    for (old, new) in
        [("xor", "nand"), ("x_3", "x_9"), (" * i_2", " / i_2"), ("squot64", "mystery"), ("mem_1", "i_2")]
    {
        assert!(atomic(&xor.replace(old, new)).is_err(), "{new}");
    }
}

#[test]
fn only_an_outermost_map_or_histogram_may_run_alone() {
    let operation = |name, body: &str| {
        format!("SegOp {name} {{ iter {{ n }} seq {{ parloop p {{ body {{ {body} }} }} }} }}")
    };
    let is_marked = |body: String| recovered(&function(&body)).to_string().matches("atomic body").count();
    assert_eq!(is_marked(operation("segmap", RETRY_LOOP)), 1);
    assert_eq!(is_marked(operation("segmap", "skip")), 0);
    assert_eq!(is_marked(operation("segred", RETRY_LOOP)), 0);
    assert_eq!(is_marked(operation("segred", &operation("segmap", RETRY_LOOP))), 0);
}

#[test]
fn a_module_type_has_its_release_s_name_in_c() {
    let header = |release| {
        let program = import(release, "types { type \"(m.t, i32)\" = opaque { i32 } }", "").unwrap();
        let again = Program::parse(&program.to_string()).unwrap();
        again.generate(Form::Library).unwrap().header().unwrap().contains("futhark_opaque_tup2_m_t_i32")
    };
    assert_eq!(Release::ALL.map(header), [false, true]);
}

#[test]
fn names_may_hold_operators_where_statements_need_no_spaces() {
    for name in ["bound-1_56", "n+1_7", "i<2_8", "rows*columns_9", "a/b-c_10", "lifted_<=_res_7"] {
        let body = format!(
            "var {name}: i64 var x: i64 {name}<-n x<-{name} x<-m<i64>[{name}] x<-x--not_1
             lmadcopy_1d_i8([x], m+{name} [1i64], m+1i64 [1i64]) for i<x {{ x<--1i64 }}"
        );
        let printed = Program::parse(&function(&body)).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(printed.to_string().contains(&format!("x <- {name}\n")), "{printed}");
    }
}

/// An operation whose loop copies an operand to `slot`, which may name the subtask `id`.
fn operation(name: &str, slot: &str, around: impl Fn(&str) -> String) -> String {
    let copy = format!("var id: i64 id <- get_task_id() lmadcopy_1d_i8([n], m+{slot} [1i64], m+0i64 [1i64])");
    function(&format!("SegOp {name} {{ iter {{ n }} seq {{ {} }} }}", around(&copy)))
}

const RIGHT_SLOT: &str = "mul_nw64 (add_nw64 (id) (256i64)) (n)";

#[test]
fn only_an_operation_with_operand_slots_is_held_to_their_number() {
    let limited = |slot, around: &dyn Fn(&str) -> String| {
        let program = Program::parse(&operation("segred", slot, around)).unwrap();
        program.generate(Form::Library).unwrap().source().matches("smin64(INT64_MAX, 256)").count()
    };
    let in_loop = |copy: &str| format!("parloop p {{ body {{ {copy} }} }}");
    let in_inner_operation =
        |copy: &str| in_loop(&format!("SegOp i {{ iter {{ n }} seq {{ {} }} }}", in_loop(copy)));
    assert_eq!(limited(RIGHT_SLOT, &in_loop), 1);
    assert_eq!(limited("add_nw64 (id) (256i64)", &in_loop), 1);
    assert_eq!(limited(RIGHT_SLOT, &in_inner_operation), 1);
    assert_eq!(limited("add_nw64 (n) (256i64)", &in_loop), 0);
}

#[test]
fn a_histogram_takes_its_private_copies_only_where_they_work_and_pay() {
    let condition = |slot, update: &str| {
        let branches = |copy: &str| {
            format!(
                "var k: i32 k <- get_num_tasks() if sle64 (k) (n) then {{ debug (\"subHistogram segHist\") }}
                 else {{ parloop atomic_seg_hist {{ body {{ {copy} {update} }} }} }}"
            )
        };
        let text = recovered(&operation("seghist", slot, branches)).to_string();
        text.split_once("if ").unwrap().1.split_once(" then").unwrap().0.to_owned()
    };
    assert_eq!(condition("0i64", RETRY_LOOP), "logand (slt64 (1i64) (k)) (sle64 (k) (n))");
    assert_eq!(condition("0i64", "AtomicOp"), "true");
    assert_eq!(condition(RIGHT_SLOT, RETRY_LOOP), "false");
}

#[test]
fn a_nested_version_may_write_only_the_outside_memory_that_the_outer_one_does() {
    for (nested, is_kept) in [
        ("hoisted<i8>[0i64] <- 1i8", false),
        ("lmadcopy_1d_i8([n], hoisted+0i64 [1i64], m+0i64 [1i64])", false),
        ("var alias: mem alias <- hoisted", false),
        ("lmadcopy_1d_i8([n], m+0i64 [1i64], hoisted+0i64 [1i64])", true),
        ("var own: mem own <- malloc(n) own<i8>[0i64] <- 1i8", true),
    ] {
        let operation = format!("SegOp s {{ iter {{ n }} seq {{ m<i8>[0i64] <- 1i8 }} par {{ {nested} }} }}");
        let text = imported(&format!("var hoisted: mem {operation}"), "").unwrap();
        assert_eq!(text.contains("par {"), is_kept, "{nested}");
    }
}
