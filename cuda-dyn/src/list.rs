//! A list that only grows. It has no lock, which a fork could leave held for ever.

use once_cell::race::OnceBox;

pub(crate) struct List<T>(OnceBox<(T, List<T>)>);

impl<T> List<T> {
    pub(crate) const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        std::iter::successors(self.0.get(), |(_, rest)| rest.0.get()).map(|(item, _)| item)
    }

    /// Finds the first item that `is_wanted`. If there is none, `new` gives one to add.
    pub(crate) fn find_or_add(&self, is_wanted: impl Fn(&T) -> bool, new: impl Fn() -> T) -> &T {
        let mut list = self;
        loop {
            let (item, rest) = list.0.get_or_init(|| Box::new((new(), Self::new())));
            if is_wanted(item) {
                return item;
            }
            list = rest;
        }
    }
}
