//! What a check found.

use serde::Serialize;

use crate::project::{Fault, Faults};

#[derive(Clone, Debug, Default)]
pub struct Report {
    problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    pub severity: Severity,
    #[serde(flatten)]
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// It works, but may not be what was meant.
    Warning,
    /// It cannot work, or it can make an answer wrong.
    Fault,
}

impl Report {
    pub fn add(&mut self, severity: Severity, fault: Fault) {
        self.problems.push(Problem { severity, fault });
    }

    pub fn add_all(&mut self, severity: Severity, faults: Faults) {
        faults.0.into_iter().for_each(|fault| self.add(severity, fault));
    }

    /// Each once, in file order, with the faults last, where a terminal leaves them in sight.
    pub fn into_problems(mut self) -> Vec<Problem> {
        self.problems.sort();
        self.problems.dedup();
        self.problems
    }
}
