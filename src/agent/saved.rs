//! Questions that the project has already answered.

use foldhash::HashMap;

use crate::project::Project;

/// Each saved question's SQL. Of two that are alike, the first counts.
pub struct Saved(HashMap<String, String>);

impl Saved {
    pub fn new(project: &Project) -> Self {
        let queries = project.saved_queries.iter().rev();
        Self(queries.map(|saved| (plain(&saved.nl), saved.sql.clone())).collect())
    }

    pub fn sql_for(&self, question: &str) -> Option<&str> {
        self.0.get(&plain(question)).map(String::as_str)
    }
}

/// Without case, spacing and final punctuation.
fn plain(question: &str) -> String {
    let is_final = |it: char| it.is_whitespace() || ".?!…。？！．؟।".contains(it);
    let words: Vec<_> = question.trim_end_matches(is_final).split_whitespace().collect();
    words.join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn only_case_spacing_and_final_punctuation_are_ignored() {
        assert_eq!(plain(" How\tMANY\u{a0} orders ?!\r\n"), plain("how many orders"));
        assert_eq!(plain("每月營收？"), plain("每月營收"));
        for other in ["growth over 1 5", "growth over 15", "growth over 1.5%"] {
            assert_ne!(plain("growth over 1.5"), plain(other));
        }
    }
}
