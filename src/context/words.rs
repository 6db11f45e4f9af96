//! Text to search terms. Questions and documents take the same path.

use foldhash::HashMap;
use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use smol_str::SmolStr;
use unicode_normalization::UnicodeNormalization;

/// In a small project even these are rare, and would pass for meaning.
const STOP_WORDS: &str = "a about an and any are as at be been by can could did do does each for \
    from give had has have how i in is it its many me much my of on or our per please s show so \
    tell than that the their them there these they this those to us was we were what when where \
    which who whose why will with would you";

/// Remembers stems, since a project repeats its words.
pub struct Terms {
    stemmer: Stemmer,
    /// Empty for a stop word.
    stems: HashMap<SmolStr, SmolStr>,
}

impl Terms {
    pub fn new() -> Self {
        let stems = STOP_WORDS.split(' ').map(|word| (word.into(), SmolStr::default())).collect();
        Self { stemmer: Stemmer::create(Algorithm::English), stems }
    }

    pub fn of(&mut self, text: &str) -> Vec<SmolStr> {
        let words = match text.is_ascii() {
            true => text.to_snake_case(),
            false => without_accents(text).to_snake_case(),
        };
        let mut terms = Vec::new();
        let mut letters = Vec::new();
        for word in words.split('_') {
            letters.clear();
            letters.extend(word.chars());
            for run in letters.chunk_by(|a, b| Run::of(*a) == Run::of(*b)) {
                match run.first().copied().map(Run::of) {
                    Some(Run::Unspaced) => add_grams(run, &mut terms),
                    _ => terms.extend(self.stem(run.iter().copied().collect())),
                }
            }
        }
        terms
    }

    fn stem(&mut self, word: SmolStr) -> Option<SmolStr> {
        let stem = self.stems.entry(word).or_insert_with_key(|word| self.stemmer.stem(word).into());
        (!stem.is_empty()).then(|| stem.clone())
    }
}

#[derive(PartialEq)]
enum Run {
    Letters,
    Digits,
    Unspaced,
}

impl Run {
    fn of(letter: char) -> Self {
        match letter {
            '0'..='9' => Self::Digits,
            _ if is_unspaced(letter) => Self::Unspaced,
            _ => Self::Letters,
        }
    }
}

/// Thai, Lao, Tibetan, Burmese, Khmer, kana and Han have no spaces, and Hangul glues on particles.
pub fn is_unspaced(letter: char) -> bool {
    is_han(letter)
        || matches!(letter, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}')
        || matches!(letter, '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

fn is_han(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}

/// Every pair of letters, and each letter that can be a word by itself.
fn add_grams(run: &[char], terms: &mut Vec<SmolStr>) {
    terms.extend(run.windows(2).map(|pair| pair.iter().copied().collect::<SmolStr>()));
    let single = run.iter().filter(|letter| run.len() == 1 || is_han(**letter));
    terms.extend(single.map(|letter| SmolStr::from_iter([*letter])));
}

/// Also folds full-width and other variant forms.
fn without_accents(text: &str) -> String {
    text.nfkd().filter(|letter| !matches!(letter, '\u{300}'..='\u{36f}')).nfc().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        Terms::new().of(text).join(" ")
    }

    #[test]
    fn names_and_questions_meet() {
        for spelling in ["order_items", "OrderItems", "ORDER-ITEM", "What are the ordered items?"] {
            assert_eq!(terms(spelling), "order item");
        }
        assert_eq!(terms("HTTPStatus2"), "http status 2");
        assert_eq!(terms("Café cafe\u{301} ｃａｆｅ"), "cafe cafe cafe");
    }

    #[test]
    fn scripts_without_spaces_become_grams() {
        assert_eq!(terms("訂單額usd"), "訂單 單額 訂 單 額 usd");
        assert_eq!(terms("매출은"), "매출 출은");
    }
}
