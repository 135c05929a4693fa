//! Writing a plan's forks into its files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::files::Source;
use super::plan::{Plan, number};
use crate::lang::Fork;
use crate::lang::outline::{Span, contains, indent_at};
use crate::verdict::MutantStatus;

/// A file with its forks, and where each of them came to stand.
#[derive(Default)]
pub struct Instrumented {
    pub text: String,
    /// By the index of the site. An inner fork comes before the one around it.
    pub forks: Vec<(usize, Span)>,
    /// By the index of the mutant.
    pub arms: Vec<(usize, Span)>,
}

impl Instrumented {
    fn append(&mut self, other: &Self) {
        self.place(other, self.text.len());
        self.text.push_str(&other.text);
    }

    fn place(&mut self, other: &Self, offset: usize) {
        let moved =
            |(index, span): &(usize, Span)| (*index, span.start + offset..span.end + offset);
        self.forks.extend(other.forks.iter().map(moved));
        self.arms.extend(other.arms.iter().map(moved));
    }
}

/// The instrumented files of a plan, by path.
pub fn instrument(plan: &Plan) -> BTreeMap<String, Instrumented> {
    let mut arms: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, planned) in
        plan.mutants.iter().enumerate().filter(|(_, it)| it.mutant.status != MutantStatus::Unviable)
    {
        if let Some(site) = planned.site {
            arms.entry(site).or_default().push(index);
        }
    }
    let mut files: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, site) in plan.sites.iter().enumerate().filter(|(_, site)| site.usable) {
        files.entry(&site.source.path).or_default().push(index);
    }
    let write = |(path, mut sites): (&str, Vec<usize>)| {
        sites.sort_by_key(|&index| {
            let slot = &plan.sites[index].slot;
            (slot.span.start, Reverse(slot.span.end), slot.form)
        });
        let source = &*plan.sites[sites[0]].source;
        let mut file =
            Writer { plan, source, arms: &arms, sites: &sites }.span(&(0..source.text.len()));
        source.language.finish(path, &mut file.text);
        (path.to_owned(), file)
    };
    files.into_iter().map(write).collect()
}

struct Writer<'a> {
    plan: &'a Plan,
    source: &'a Source,
    arms: &'a HashMap<usize, Vec<usize>>,
    /// The sites still to be written, outer before inner.
    sites: &'a [usize],
}

impl Writer<'_> {
    fn span(&mut self, span: &Span) -> Instrumented {
        let mut out = Instrumented::default();
        let mut done = span.start;
        while let Some((&site, rest)) = self.sites.split_first() {
            let slot = &self.plan.sites[site].slot.span;
            if !contains(&(done..span.end), slot) {
                break;
            }
            self.sites = rest;
            out.text.push_str(&self.source.text[done..slot.start]);
            out.append(&self.fork(site));
            done = slot.end;
        }
        out.text.push_str(&self.source.text[done..span.end]);
        out
    }

    /// Only the original holds further forks, since one mutant is on at a time.
    fn fork(&mut self, site: usize) -> Instrumented {
        let (text, slot) = (&self.source.text, &self.plan.sites[site].slot);
        let original = self.span(&slot.span);
        let mutants = self.arms.get(&site).map_or(&[][..], Vec::as_slice);
        let arm = |&index: &usize| {
            let mutant = &self.plan.mutants[index].mutant;
            let [before, after] =
                [slot.span.start..mutant.start_byte, mutant.end_byte..slot.span.end]
                    .map(|part| &text[part]);
            (number(index), format!("{before}{}{after}", mutant.replacement))
        };
        let arms: Vec<(u32, String)> = mutants.iter().map(arm).collect();
        let write = |original: &str, arms: &[(u32, String)]| {
            let indent = indent_at(text, slot.span.start);
            self.source.language.fork(&Fork {
                form: slot.form,
                site: number(site),
                indent,
                original,
                arms,
            })
        };
        // A sign that no source holds goes before each part, to see where the language puts it.
        let signed = |index: usize, part: &str| format!("\0{index}\0{part}");
        let signed_arms: Vec<_> = arms
            .iter()
            .enumerate()
            .map(|(index, (arm, text))| (*arm, signed(index + 1, text)))
            .collect();
        let mut out =
            Instrumented { text: write(&original.text, &arms), ..Instrumented::default() };
        let mut offset = 0;
        for (position, piece) in
            write(&signed(0, &original.text), &signed_arms).split('\0').enumerate()
        {
            match piece.parse::<usize>().ok().filter(|_| position % 2 == 1) {
                None => offset += piece.len(),
                Some(0) => out.place(&original, offset),
                Some(part) => out.arms.extend(
                    mutants
                        .get(part - 1)
                        .map(|&index| (index, offset..offset + arms[part - 1].1.len())),
                ),
            }
        }
        out.forks.push((site, 0..out.text.len()));
        out
    }
}
