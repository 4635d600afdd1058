//! Checks that the manual's links lead somewhere, and that all its Rust code runs as doctests.

use std::fs;
use std::path::{Path, PathBuf};

/// The README, the changelog and every Markdown file under `docs`, relative to the package's root.
fn pages() -> Vec<PathBuf> {
    let mut pages = vec![PathBuf::from("README.md"), PathBuf::from("CHANGELOG.md")];
    let mut folders = vec![PathBuf::from("docs")];
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "md") {
                pages.push(path);
            }
        }
    }
    pages
}

/// The text of a page without its code blocks.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading_that_exist() {
    let (mut n_links, mut broken) = (0, Vec::new());
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_anchor = || anchor.is_empty() || anchors(&target).contains(&anchor.to_owned());
            if !(target.exists() && has_anchor()) {
                broken.push(format!("{}: {link}", page.display()));
            }
            n_links += 1;
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
    assert!(n_links > 50, "only {n_links} links were found");
}

#[test]
fn every_rust_block_runs_as_a_doctest() {
    let library = fs::read_to_string("src/lib.rs").unwrap();
    let mut n_blocks = 0;
    for page in pages() {
        let name = page.to_string_lossy().replace('\\', "/");
        let text = fs::read_to_string(&page).unwrap();
        for fence in text.lines().filter(|line| line.starts_with("```rust")) {
            assert_eq!(fence, "```rust", "{name} has a block that may not run");
            let is_included = library.contains(&format!("include_str!(\"../{name}\")"));
            assert!(is_included, "src/lib.rs does not include {name}");
            n_blocks += 1;
        }
    }
    assert!(n_blocks > 10, "only {n_blocks} blocks were found");
}
