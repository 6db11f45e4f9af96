//! Text that tells the asker nothing new.

use unicode_segmentation::UnicodeSegmentation;

/// Months and days count in full and by their first three letters.
const CALENDAR: &str = "january february march april may june july august september october \
    november december monday tuesday wednesday thursday friday saturday sunday";
const MARKS: &str = "t z q h w e am pm bc utc infinity year quarter month week day 年 月 日";

/// All that the asker wrote, in lower case.
pub struct Asked {
    text: String,
    /// Where Unicode parts words, as it does between any two ideographs. Sorted.
    bounds: Vec<usize>,
}

impl Asked {
    pub fn new(text: &str) -> Self {
        let text = text.to_lowercase();
        Self { bounds: text.split_word_bound_indices().map(|(at, _)| at).collect(), text }
    }

    /// Whether the asker wrote these whole words, in any case.
    pub fn has(&self, phrase: &str) -> bool {
        let phrase = phrase.to_lowercase();
        let mut found = self.text.match_indices(&phrase);
        found.any(|(at, _)| self.is_bound(at) && self.is_bound(at + phrase.len()))
    }

    fn is_bound(&self, at: usize) -> bool {
        let (before, after) = self.text.split_at_checked(at).unwrap_or_default();
        !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric))
            || self.bounds.binary_search(&at).is_ok()
    }
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    // Combining marks are part of a word in many scripts, and punctuation is nearly all ASCII.
    let parts = |it: char| it.is_whitespace() || it.is_ascii() && !it.is_ascii_alphanumeric();
    text.split(parts).filter(|word| !word.is_empty())
}

/// Whether it is a number, a date or a time, however formatted.
pub fn is_figure(text: &str) -> bool {
    let mut letters = text.split(|it: char| it.is_ascii() && !it.is_ascii_alphabetic());
    letters.all(|word| {
        let is = |known: &str| known.eq_ignore_ascii_case(word);
        word.is_empty()
            || MARKS.split(' ').any(is)
            || CALENDAR.split(' ').any(|name| is(name) || name.get(..3).is_some_and(is))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_words_are_the_askers() {
        let asked = Asked::new("Each customer's order_total, Large or small? 每月營收");
        for phrase in ["customer", "TOTAL", "large or small", "營收", ""] {
            assert!(asked.has(phrase), "{phrase}");
        }
        for phrase in ["custom", "customers", "all", "large small", "收入"] {
            assert!(!asked.has(phrase), "{phrase}");
        }
    }

    #[test]
    fn dates_and_numbers_are_figures() {
        for text in
            ["2024-01-31T10:00:00Z", "Jan 2024", "2024-Q1", "Monday", "2024年1月", "-1.5e30"]
        {
            assert!(is_figure(text), "{text}");
        }
        for text in ["orders", "2024 is_test", "訂單", "ｏ", "🅞"] {
            assert!(!is_figure(text), "{text}");
        }
    }
}
