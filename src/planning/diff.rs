//! Which entries of a file stayed, left and came.

use std::collections::{HashMap, VecDeque};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diff<T> {
    /// Each as it was and as it is, in the new order.
    pub kept: Vec<(T, T)>,
    pub removed: Vec<T>,
    pub added: Vec<T>,
}

impl<T> Default for Diff<T> {
    fn default() -> Self {
        Self { kept: Vec::new(), removed: Vec::new(), added: Vec::new() }
    }
}

/// What makes two entries the same one. `None` matches nothing.
pub type Key<T> = fn(&T) -> Option<String>;

impl<T> Diff<T> {
    /// Pair entries by each key in turn, so that an exact match is taken before a loose one.
    /// No entry is paired twice.
    pub fn of(old: Vec<T>, new: Vec<T>, keys: &[Key<T>]) -> Self {
        let mut old: Vec<Option<T>> = old.into_iter().map(Some).collect();
        let mut new: Vec<(Option<T>, T)> = new.into_iter().map(|entry| (None, entry)).collect();
        for key in keys {
            let mut waiting: HashMap<String, VecDeque<usize>> = HashMap::new();
            for (index, entry) in old.iter().enumerate() {
                if let Some(key) = entry.as_ref().and_then(key) {
                    waiting.entry(key).or_default().push_back(index);
                }
            }
            for (partner, entry) in new.iter_mut().filter(|(partner, _)| partner.is_none()) {
                let index = key(entry).and_then(|key| waiting.get_mut(&key)?.pop_front());
                *partner = index.and_then(|index| old[index].take());
            }
        }
        let mut diff = Self { removed: old.into_iter().flatten().collect(), ..Self::default() };
        for (partner, entry) in new {
            match partner {
                Some(partner) => diff.kept.push((partner, entry)),
                None => diff.added.push(entry),
            }
        }
        diff
    }

    /// The entries of the new side.
    pub fn present(&self) -> impl Iterator<Item = &T> {
        self.kept.iter().map(|(_, new)| new).chain(&self.added)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_accounted_for_once_and_exact_matches_come_first() {
        let keys: [Key<u8>; 2] = [|n| Some(n.to_string()), |n| Some((n / 4).to_string())];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..500 {
            let mut list = || (0..random.usize(..9)).map(|_| random.u8(..12)).collect::<Vec<_>>();
            let (old, new) = (list(), list());
            let diff = Diff::of(old.clone(), new.clone(), &keys);
            for n in 0..12 {
                let count =
                    |list: &mut dyn Iterator<Item = &u8>| list.filter(|&&it| it == n).count();
                let (was, is) = (count(&mut old.iter()), count(&mut new.iter()));
                assert_eq!(count(&mut diff.kept.iter().map(|it| &it.0).chain(&diff.removed)), was);
                assert_eq!(count(&mut diff.present()), is);
                assert_eq!(diff.kept.iter().filter(|&&pair| pair == (n, n)).count(), was.min(is));
            }
        }
    }
}
