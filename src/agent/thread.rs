//! What is remembered between a question, its clarifications and its follow-ups.

use std::collections::VecDeque;

use super::clarify::Clarification;
use crate::gateway::{Answer, Caller};
use crate::project::Name;
use crate::rules::Scopes;
use crate::session::Done;

/// Keeps a long chain of follow-ups from growing the prompt.
const MAX_LINES: usize = 12;

#[derive(Clone, Default)]
pub struct Thread {
    pub(super) capability: Name,
    /// Oldest first.
    pub(super) lines: VecDeque<Line>,
    pub(super) scopes: Scopes,
    /// The statements tried for the latest question, across its clarifications.
    pub(super) attempts: u32,
    /// What the asker has yet to answer.
    pub(super) awaits: Option<Clarification>,
}

#[derive(Clone)]
pub(super) enum Line {
    Question(String),
    /// The asker's answer to a clarification.
    Detail(String),
    /// The SQL that answered the question before it. It never reaches the asker.
    Statement(String),
}

impl Thread {
    pub(super) fn push(&mut self, line: Line) {
        if self.lines.len() >= MAX_LINES {
            self.lines.pop_front();
        }
        self.lines.push_back(line);
    }

    /// Ends a task with its result.
    pub(super) fn answered(self, answer: Answer) -> Done<Self> {
        Done { memory: Some(self), ..answer.into() }
    }

    /// Ends a task with a question back to the asker.
    pub(super) fn asking(mut self, clarification: Clarification, asker: &Caller) -> Done<Self> {
        let answer = Answer::default().with("question", &clarification.question(asker.exposure()));
        self.awaits = Some(clarification);
        Done { needs_clarification: true, ..self.answered(answer) }
    }

    /// All that the asker wrote, latest first.
    pub(super) fn asked(&self) -> String {
        let texts = self.lines.iter().rev().filter_map(|line| match line {
            Line::Question(text) | Line::Detail(text) => Some(text.as_str()),
            Line::Statement(_) => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}
