//! Parses statements. Futhark's forms for ISPC become their plain meaning here.

use super::Parser;
use crate::error::{Position, Result, ensure};
use crate::ir::{
    Action, AtomicOp, Contents, Expr, Kind, Loop, Operation, Operator, Schedule, Statement, StridedCopy,
    Type, Var,
};
use crate::limits::BLOCK_DEPTH;

type Rule<'a> = fn(&mut Parser<'a>) -> Result<Action>;

/// The rule for what follows a statement's first word.
fn rule<'a>(word: &str) -> Option<Rule<'a>> {
    Some(match word {
        "var" => Parser::declaration,
        "array" => Parser::array,
        "free" => Parser::free,
        "for" => Parser::for_loop,
        "foreach" => Parser::foreach_loop,
        "foreach_active" => Parser::single_lane,
        "while" => |parser| Ok(Action::While(parser.expr()?, parser.block()?)),
        "if" => Parser::conditional,
        "ispc" => |parser| parser.block().map(Action::Block),
        "call" => Parser::call,
        "assert" => |parser| parser.between("(", ")", Parser::assertion),
        "trace" => |parser| parser.between("(", ")", Parser::message).map(Action::Trace),
        "debug" => |parser| parser.between("(", ")", Parser::debug),
        "SegOp" => Parser::operation,
        "parloop" => Parser::parallel_loop,
        "AtomicOp" => |_| Ok(Action::UnknownAtomic),
        _ => return None,
    })
}

/// Whether a variable of this name needs quotes.
pub(super) fn is_keyword(word: &str) -> bool {
    rule(word).is_some() || matches!(word, "skip" | "else" | "Function") || word.starts_with("lmadcopy_")
}

fn copy_of(word: &str) -> Option<(usize, Type)> {
    let (rank, element) = word.strip_prefix("lmadcopy_")?.split_once("d_")?;
    Some((rank.parse().ok()?, Type::named(element)?))
}

impl Parser<'_> {
    /// Parses statements up to the end of the block or the function.
    pub(super) fn statements(&mut self) -> Result<Vec<Statement>> {
        let mut statements = vec![];
        loop {
            while let Some(comment) = self.text.comment() {
                statements
                    .push(Statement { at: Position::default(), action: Action::Comment(comment.into()) });
            }
            let at = self.text.position();
            if self.text.is_at_end() || self.text.starts_with("}") || { self.text }.eat_word("Function") {
                return Ok(statements);
            }
            if !self.text.eat_word("skip") {
                let rule = self.text.eat_mapped(rule).unwrap_or(Self::without_keyword);
                statements.push(Statement { at, action: rule(self)? });
            }
        }
    }

    fn block(&mut self) -> Result<Vec<Statement>> {
        ensure!(
            self.depth < BLOCK_DEPTH,
            self.text.position(),
            "blocks are nested over the limit of {BLOCK_DEPTH}"
        );
        self.text.expect("{")?;
        self.depth += 1;
        let statements = self.scoped(Self::statements)?;
        self.depth -= 1;
        self.text.expect("}")?;
        Ok(statements)
    }

    fn without_keyword(&mut self) -> Result<Action> {
        let at = self.text.position();
        if let Some((rank, element)) = self.text.eat_mapped(copy_of) {
            let copy = self.between("(", ")", |parser| parser.copy(element))?;
            ensure!(
                copy.shape.len() == rank,
                at,
                "this copy needs {rank} sizes, but has {}",
                copy.shape.len()
            );
            return Ok(Action::Copy(Box::new(copy)));
        }
        // These are no keywords, so that a variable may be called `lock`.
        if let Some(word) = self.text.eat_callee(|word| matches!(word, "lock" | "unlock").then_some(word)) {
            return self.between("(", ")", |parser| match word {
                "lock" => Ok(Action::Lock(parser.text.string()?, parser.after_comma(Self::expr)?)),
                _ => parser.text.string().map(Action::Unlock),
            });
        }
        if self.text.eat("(") {
            let start = self.var()?;
            self.text.expect(",")?;
            let end = self.var()?;
            [")", "<-", "get_loop_bounds", "(", ")"]
                .into_iter()
                .try_for_each(|token| self.text.expect(token))?;
            return Ok(Action::LoopBounds(start, end));
        }
        let start = self.text;
        let name = self.text.name().ok().filter(|_| self.text.starts_with("<"));
        let target = self.resolve(&name.ok_or_else(|| start.expected("a statement"))?, at)?;
        if self.text.eat("<-") {
            return self.assignment(target);
        }
        let cell = self.cell_of(target)?;
        self.text.expect("<-")?;
        Ok(Action::Write(cell, self.expr()?))
    }

    /// Parses what follows the arrow of an assignment.
    fn assignment(&mut self, target: Var) -> Result<Action> {
        let mut after = self.text;
        let callee = after.eat_callee(Some);
        let known = ["malloc", "extract", "get_task_id", "get_num_tasks", "atomic_compare_exchange"];
        let action = match callee.filter(|word| known.contains(word) || AtomicOp::named(word).is_some()) {
            Some(word) => {
                self.text = after;
                self.between("(", ")", |parser| parser.intrinsic(word, target))?
            }
            None => {
                let value = self.expr()?;
                match value.as_var().filter(|_| self.text.line_goes_on_with("<")) {
                    Some(memory) => Action::Read(target, self.cell_of(memory)?),
                    None => Action::Assign(target, value),
                }
            }
        };
        self.space()?;
        Ok(action)
    }

    fn after_comma<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<T> {
        self.text.expect(",")?;
        item(self)
    }

    fn intrinsic(&mut self, word: &str, target: Var) -> Result<Action> {
        if let Some(op) = AtomicOp::named(word) {
            return Ok(Action::Atomic {
                old: target,
                op,
                cell: self.cell()?,
                value: self.after_comma(Self::expr)?,
            });
        }
        Ok(match word {
            "malloc" => Action::Allocate(target, self.expr()?),
            "get_task_id" => Action::SubtaskId(target),
            "get_num_tasks" => Action::SubtaskCount(target),
            "extract" => {
                let value = self.expr()?;
                self.after_comma(Self::expr)?;
                Action::Assign(target, value)
            }
            _ => Action::CompareExchange {
                succeeded: target,
                cell: self.cell()?,
                expected: self.after_comma(Self::var)?,
                value: self.after_comma(Self::expr)?,
            },
        })
    }

    fn copy(&mut self, element: Type) -> Result<StridedCopy> {
        let shape = self.bracketed(Self::expr)?;
        Ok(StridedCopy {
            element,
            shape,
            to: self.after_comma(Self::view)?,
            from: self.after_comma(Self::view)?,
        })
    }

    fn declaration(&mut self) -> Result<Action> {
        let name = self.text.name()?;
        self.text.expect(":")?;
        // No other thread sees a variable, so this would only slow it down.
        self.text.eat_word("volatile");
        let (kind, space) = self.kind()?.ok_or_else(|| self.text.expected("a type"))?;
        let var = self.declare(&name, kind);
        self.program.variables[var.index()].space = space;
        Ok(Action::Declare(var))
    }

    fn array(&mut self) -> Result<Action> {
        let name = self.text.name()?;
        self.space()?;
        self.text.expect(":")?;
        let element = self.ty()?;
        self.text.expect("=")?;
        let contents = if self.text.eat("{0}") {
            self.text.expect("*")?;
            Contents::Zeros(self.text.count()?)
        } else {
            Contents::Listed(self.list("{", "}", Self::expr)?)
        };
        Ok(Action::Array(self.declare(&name, Kind::Memory), element, contents))
    }

    fn free(&mut self) -> Result<Action> {
        let memory = self.between("(", ")", Self::var)?;
        self.space()?;
        Ok(Action::Free(memory))
    }

    fn for_loop(&mut self) -> Result<Action> {
        let name = self.text.name()?;
        self.text.expect("<")?;
        self.counted(&name, None)
    }

    fn foreach_loop(&mut self) -> Result<Action> {
        let name = self.text.name()?;
        self.text.expect("=")?;
        let start = self.expr()?;
        self.text.expect_word("to")?;
        self.counted(&name, Some(start))
    }

    fn counted(&mut self, name: &str, start: Option<Expr>) -> Result<Action> {
        let end = self.expr()?;
        self.scoped(|parser| {
            Ok(Action::For { counter: parser.declare(name, end.kind()), start, end, body: parser.block()? })
        })
    }

    fn single_lane(&mut self) -> Result<Action> {
        let at = self.text.position();
        let name = self.text.name()?;
        self.scoped(|parser| {
            let lane =
                Statement { at, action: Action::Declare(parser.declare(&name, Kind::Scalar(Type::I64))) };
            Ok(Action::Block([lane].into_iter().chain(parser.block()?).collect()))
        })
    }

    fn conditional(&mut self) -> Result<Action> {
        let mut arms = vec![];
        loop {
            let condition = self.expr()?;
            self.text.expect_word("then")?;
            arms.push((condition, self.block()?));
            if !self.text.eat_word("else") {
                return Ok(Action::If { arms, otherwise: vec![] });
            } else if !self.text.eat_word("if") {
                return Ok(Action::If { arms, otherwise: self.block()? });
            }
        }
    }

    fn call(&mut self) -> Result<Action> {
        let mut results = vec![];
        let mut ahead = self.text;
        let is_bare = ahead.name().is_ok() && ahead.starts_with("(");
        if !is_bare && !self.text.eat_word("<-") {
            while results.is_empty() || self.text.eat(",") {
                results.push(self.var()?);
            }
            self.text.expect("<-")?;
        }
        let at = self.text.position();
        let function = self.text.name()?;
        let arguments = self.list("(", ")", Self::expr)?;
        let Some(operator) = Operator::named(&function) else {
            return Ok(Action::Call { results, function: function.into(), arguments });
        };
        ensure!(results.len() == 1, at, "`{operator}` gives one result, not {}", results.len());
        Ok(Action::Assign(results[0], Expr::apply(operator, arguments).placed(at)))
    }

    fn assertion(&mut self) -> Result<Action> {
        let (message, condition) = (self.message()?, self.after_comma(Self::expr)?);
        let mut locations = vec![];
        while self.text.eat(",") {
            locations.push(self.text.string()?);
        }
        Ok(Action::Assert { message, condition, locations })
    }

    fn debug(&mut self) -> Result<Action> {
        Ok(Action::Debug(self.text.string()?, if self.text.eat(",") { Some(self.expr()?) } else { None }))
    }

    /// `word { … }`, if that word is next.
    fn section<T>(&mut self, word: &str, inside: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.text.eat_word(word).then(|| self.between("{", "}", inside)).transpose()
    }

    fn typed_variables(&mut self) -> Result<Vec<Var>> {
        self.list("[", "]", |parser| {
            let at = parser.text.position();
            let (said, _) = parser.kind()?.ok_or_else(|| parser.text.expected("a type"))?;
            let var = parser.var()?;
            ensure!(
                said.accepts(var.kind),
                at,
                "`{}` has type {}, not {said}",
                parser.program.name(var),
                var.kind
            );
            Ok(var)
        })
    }

    fn schedule(&mut self) -> Result<Schedule> {
        let schedule = self.text.eat_mapped(|word| match word {
            "Static" => Some(Schedule::Static),
            "Dynamic" => Some(Schedule::Dynamic),
            _ => None,
        });
        schedule.ok_or_else(|| self.text.expected("`Static` or `Dynamic`"))
    }

    /// An operation as far as `seq`.
    fn operation_head(&mut self) -> Result<Box<Operation>> {
        let name = self.text.name()?.into();
        self.text.expect("{")?;
        Ok(Box::new(Operation {
            name,
            schedule: self.section("scheduling", Self::schedule)?.unwrap_or(Schedule::Static),
            iterations: self.section("iter", Self::expr)?.ok_or_else(|| self.text.expected("`iter`"))?,
            max_subtasks: self.section("max_subtasks", Self::expr)?,
            captures: self.section("free", Self::typed_variables)?,
            outer: vec![],
            nested: None,
            results: None,
        }))
    }

    fn operation(&mut self) -> Result<Action> {
        let mut operation = self.operation_head()?;
        self.text.expect_word("seq")?;
        operation.outer = self.block()?;
        operation.nested = self.text.eat_word("par").then(|| self.block()).transpose()?;
        operation.results = self.section("retvals", Self::typed_variables)?;
        self.text.expect("}")?;
        Ok(Action::Operation(operation))
    }

    fn parallel_loop(&mut self) -> Result<Action> {
        let name = self.text.name()?.into();
        self.text.expect("{")?;
        let captures = self.section("params", Self::typed_variables)?;
        let is_atomic = self.text.eat_word("atomic");
        self.text.expect_word("body")?;
        let body = self.block()?;
        self.text.expect("}")?;
        Ok(Action::Loop(Loop { name, captures, is_atomic, body }))
    }
}
