//! Evaluates terms for a row of which only the currencies, and whether they have rates, are known.

use std::cell::RefCell;

use foldhash::HashMap;

use super::Units;
use crate::project::Name;
use crate::rules::flow::{Node, Term};
use crate::rules::keys::Present;
use crate::sql::eval::{Possible, Value, eval};
use crate::sql::plan::{Expr, Op};

/// Stand for currencies that the statement does not name. Two amounts may be in the same or not.
pub(super) const OTHERS: [&str; 2] = ["\0", "\0\0"];

pub(super) struct Scenario<'s> {
    pub units: &'s Units<'s>,
    present: &'s Present,
    given: &'s dyn Fn(Term) -> Option<Possible>,
    known: RefCell<HashMap<Term, Possible>>,
}

pub(super) fn is_other(code: &str) -> bool {
    OTHERS.contains(&code)
}

pub(super) fn currency(code: &Name) -> Possible {
    Possible::of(Value::Text(code.clone()))
}

impl<'s> Scenario<'s> {
    pub fn new(
        units: &'s Units<'s>,
        present: &'s Present,
        given: &'s dyn Fn(Term) -> Option<Possible>,
    ) -> Self {
        Self { units, present, given, known: RefCell::default() }
    }

    pub fn value(&self, term: Term) -> Possible {
        if let Some(known) = self.known.borrow().get(&term) {
            return known.clone();
        }
        let flow = self.units.flow;
        let value = (self.given)(term).unwrap_or_else(|| match self.computed(term) {
            value if self.present.has(flow[term].scope) => value,
            value => value.or(Possible::NULL),
        });
        self.known.borrow_mut().insert(term, value.clone());
        value
    }

    fn computed(&self, term: Term) -> Possible {
        let flow = self.units.flow;
        let (node, args) = (flow[term].node, flow[term].args.as_slice());
        if flow.is_spent(4 + args.len()) {
            return Possible::ANY;
        }
        let operands = self.operands(node, args);
        match (node, flow[term].expr, operands.as_slice()) {
            (Node::Column(..) | Node::Copy, _, [definition]) => definition.clone(),
            (Node::Op(Op::Compare(comparison)), _, [a, b]) => a.compare(*comparison, b),
            (_, Some(expr), _) => eval(expr, &mut |part: &Expr| {
                if std::ptr::eq(part, expr) {
                    return None;
                }
                let own = position(expr, part).and_then(|index| operands.get(index).cloned());
                // A list's items are read without asking about the list.
                let item = |list: &Term| flow[*list].args.get(position(flow[*list].expr?, part)?);
                own.or_else(|| args.iter().find_map(item).map(|item| self.value(*item)))
            }),
            _ => Possible::ANY,
        }
    }

    /// An unnamed currency is known only to differ from every text that it is compared with, and
    /// each of those is then tried too.
    fn operands(&self, node: Node<'_>, args: &[Term]) -> Vec<Possible> {
        let flow = self.units.flow;
        let is_unnamed =
            |it: &Possible| matches!(it.value(), Some(Value::Text(code)) if is_other(code));
        let mut values: Vec<_> = match node {
            Node::Column(..) | Node::Copy | Node::Op(_) | Node::Function(_) => {
                args.iter().map(|arg| self.value(*arg)).collect()
            }
            _ => Vec::new(),
        };
        match node {
            _ if !values.iter().any(is_unnamed) => {}
            Node::Op(Op::Compare(_) | Op::CompareAny(_) | Op::In | Op::IsDistinctFrom)
            | Node::Function("nullif" | "list_contains" | "array_contains") => {
                let lists = args.iter().filter(|arg| flow[**arg].node == Node::Op(&Op::List));
                let items = lists.flat_map(|list| &flow[*list].args).map(|item| self.value(*item));
                for value in items.chain(values.iter().cloned()) {
                    if let Some(Value::Text(code)) = value.value()
                        && !is_other(code)
                        && !code.eq_ignore_ascii_case(&self.units.base)
                    {
                        self.units.named.borrow_mut().insert(code.clone());
                    }
                }
            }
            Node::Column(..)
            | Node::Copy
            | Node::Op(Op::Case | Op::Coalesce | Op::Cast { .. })
            | Node::Function("lower" | "upper" | "trim" | "btrim") => {}
            _ => values.iter_mut().filter(|it| is_unnamed(it)).for_each(|it| *it = Possible::ANY),
        }
        values
    }
}

/// Which operand of `expr` a part is.
fn position(expr: &Expr, part: &Expr) -> Option<usize> {
    match expr {
        Expr::Op(_, operands) => operands.element_offset(part),
        Expr::Call(call) => call.args.element_offset(part),
        _ => None,
    }
}
