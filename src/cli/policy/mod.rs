//! `wren policy`.

mod test;

use super::Outcome;
use super::offline::conclude;

#[derive(clap::Subcommand)]
pub enum Policy {
    /// Run regression suites, with no database and no audit record
    Test(Box<test::Args>),
}

impl Policy {
    pub fn run(self) -> Outcome {
        let Self::Test(args) = self;
        conclude(|| test::run(&args))
    }
}
