//! Trains a spam filter on raw text messages that is robust to a spammer who adds or removes a few
//! words.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;

use robust_linear::baselines::ConvexTraining;
use robust_linear::{Csr, Lp, RobustLinear, Threat};

/// The filter is trained against this many edits. An edit adds or removes one word.
const EDITS: f64 = 3.0;
/// With probability `CONFIDENCE`, the false-positive rate on new legitimate messages (*ham*) is at
/// most this.
const FALSE_POSITIVE_RATE: f64 = 0.01;
const CONFIDENCE: f64 = 0.95;
/// A word enters the vocabulary only if it occurs in at least this many training messages.
const MIN_DOCUMENT_FREQUENCY: usize = 2;

type Filter = RobustLinear<f64, &'static str>;

struct Message {
    label: &'static str,
    text: &'static str,
}

/// A binary bag-of-words matrix in CSR form, with one row and one label for each message.
struct BagOfWords {
    offsets: Vec<usize>,
    columns: Vec<usize>,
    ones: Vec<f64>,
    n_words: usize,
    labels: Vec<&'static str>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let lines = include_str!("data/sms.tsv").lines().filter_map(|line| line.split_once('\t'));
    let mut messages: Vec<Message> = lines.map(|(label, text)| Message { label, text }).collect();
    // Remove duplicates, which would leak from the training set into the test set.
    let mut seen = BTreeSet::new();
    messages.retain(|message| seen.insert(words(message.text)));
    let (train, rest) = messages.split_at(messages.len() / 2);
    let (calibration, test) = rest.split_at(rest.len() / 2);
    let vocabulary = vocabulary(train);
    let [train_bags, calibration_bags, test_bags] =
        [train, calibration, test].map(|part| BagOfWords::new(part, &vocabulary));

    // Each column is an integer (`whole`) from 0 to 1, so adding or removing a word costs 1 in ℓ1.
    // Ham gets an attack budget of 0, so only spam is attacked.
    let spammer = Threat::new(Lp::ONE).whole(..).range(.., 0.0, 1.0);
    let (x, y) = (train_bags.rows(), &train_bags.labels);
    let builder =
        RobustLinear::builder().positive_class("spam").threat(spammer).class_budget("ham", 0.0);
    let robust = builder.balanced(true).fit(&x, y, EDITS)?;
    let plain = ConvexTraining::logistic().positive_class("spam").balanced(true).fit(&x, y, 0.0)?;
    let plain = plain.with_threat(robust.threat().clone())?;

    let with_threshold = |filter: Filter| {
        let (x, y) = (calibration_bags.rows(), &calibration_bags.labels);
        filter.with_false_positive_bound(&x, y, FALSE_POSITIVE_RATE, CONFIDENCE)
    };
    let filters = [("plain logistic", with_threshold(plain)?), ("robust", with_threshold(robust)?)];
    println!(
        "{} training messages, {} words, {} test messages\n",
        train.len(),
        vocabulary.len(),
        test.len()
    );
    print_detection(&filters, &test_bags)?;
    print_evasions(&filters, test, &vocabulary)?;
    let [_, (_, robust)] = &filters;
    print_decisions(robust, test, &vocabulary)
}

/// The distinct words of `text`, in lower case. Each digit becomes `#`, so that all phone numbers
/// of one length are the same word.
fn words(text: &str) -> BTreeSet<String> {
    let words =
        text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words
        .map(|word| word.to_lowercase().replace(|letter: char| letter.is_ascii_digit(), "#"))
        .collect()
}

/// The words that get a column, in alphabetical order. A word's index is its column.
fn vocabulary(messages: &[Message]) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for word in messages.iter().flat_map(|message| words(message.text)) {
        *counts.entry(word).or_default() += 1;
    }
    counts
        .into_iter()
        .filter(|&(_, count)| count >= MIN_DOCUMENT_FREQUENCY)
        .map(|(word, _)| word)
        .collect()
}

impl BagOfWords {
    fn new(messages: &[Message], vocabulary: &[String]) -> Self {
        let (mut offsets, mut columns) = (vec![0], Vec::new());
        for message in messages {
            columns.extend(
                words(message.text).iter().filter_map(|word| vocabulary.binary_search(word).ok()),
            );
            offsets.push(columns.len());
        }
        let labels = messages.iter().map(|message| message.label).collect();
        Self { offsets, ones: vec![1.0; columns.len()], columns, n_words: vocabulary.len(), labels }
    }

    fn rows(&self) -> Csr<'_, f64> {
        Csr::new(self.n_words, &self.offsets, &self.columns, &self.ones)
    }
}

fn print_detection(filters: &[(&str, Filter)], test: &BagOfWords) -> robust_linear::Result<()> {
    const BUDGETS: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 5.0, 10.0];
    println!("{:14}  {:>11}  certified recall of spam against k edits", "", "false");
    println!(
        "{:14}    positives{}",
        "",
        BUDGETS.map(|edits| format!("{:>8}", format!("k = {edits}"))).concat()
    );
    for (name, filter) in filters {
        let evaluate_at = |edits| filter.evaluate(&test.rows(), &test.labels, edits);
        print!("{name:14}  {:10.1}%", 100.0 * evaluate_at(0.0)?.negative().clean_error());
        for edits in BUDGETS {
            print!("{:7.1}%", 100.0 * (1.0 - evaluate_at(edits)?.positive().robust_error()));
        }
        println!();
    }
    Ok(())
}

fn print_evasions(
    filters: &[(&str, Filter)],
    test: &[Message],
    vocabulary: &[String],
) -> Result<(), Box<dyn Error>> {
    let index =
        test.iter().position(|message| message.label == "spam").ok_or("there is no spam")?;
    let bag = BagOfWords::new(&test[index..=index], vocabulary);
    println!("\nThe fewest edits that get this message through:\n{:?}", test[index].text);
    for (name, filter) in filters {
        let edits = filter.cheapest_evasion(&bag.rows())?.remove(0).unwrap_or_default();
        let signed = edits.iter().map(|edit| {
            format!("{}{}", if edit.to > edit.from { '+' } else { '−' }, vocabulary[edit.column])
        });
        println!("{name:14}  {:2}: {}", edits.len(), signed.collect::<Vec<_>>().join(" "));
    }
    Ok(())
}

/// Prints what a server could report about a message without knowing whether it was edited.
fn print_decisions(
    filter: &Filter,
    test: &[Message],
    vocabulary: &[String],
) -> Result<(), Box<dyn Error>> {
    // Reversing the threat model undoes the spammer's edits. A message's certified radius is then a
    // lower bound on the number of edits that turn any flagged message into this message.
    let reversed_filter = filter.with_threat(filter.threat().reversed())?;
    // The baseline of the explanations is an empty message.
    let no_words = BagOfWords::new(&[Message { label: "ham", text: "" }], vocabulary);
    let first = |label| test.iter().position(|message| message.label == label);
    for index in ["spam", "ham"].into_iter().filter_map(first) {
        let bag = BagOfWords::new(&test[index..=index], vocabulary);
        let explanation = filter.explain(&bag.rows(), &no_words.rows())?.remove(0);
        let positive =
            explanation.contributions.iter().filter(|&&(_, contribution)| contribution > 0.0);
        let top_words: Vec<_> = positive.take(3).map(|&(word, _)| &vocabulary[word]).collect();
        println!("\n{:?}", test[index].text);
        if explanation.label == "spam" {
            println!("is flagged as spam. The words that contribute most are {top_words:?}.");
        } else {
            let edits = reversed_filter.certified_radius(&bag.rows())?[0];
            println!(
                "passes, and is at least {edits} edits from any message that would be flagged."
            );
        }
    }
    Ok(())
}
