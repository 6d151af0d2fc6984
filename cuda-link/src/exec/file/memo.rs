//! What was learnt about each file, for the life of the process.

use crate::exec::{Shared, ToolFile};

pub(crate) struct Memo<T> {
    known: Shared<Vec<(ToolFile, T)>>,
    /// Whether what is known of the first file holds for the second.
    serves: fn(&ToolFile, &ToolFile) -> bool,
}

impl<T: Clone> Memo<T> {
    pub(crate) const fn new() -> Self {
        Self::shared_where(ToolFile::eq)
    }

    pub(super) const fn shared_where(serves: fn(&ToolFile, &ToolFile) -> bool) -> Self {
        Self { known: Shared::new(Vec::new()), serves }
    }

    /// What is known of `file`, or else what `learn` gives. A failure is not remembered.
    ///
    /// Learning runs foreign code, so no lock is held meanwhile. The first thread to finish wins.
    pub(crate) fn get<E>(
        &self,
        file: &ToolFile,
        learn: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if file.is_opaque {
            return learn();
        }
        let among = |known: &[(ToolFile, T)]| {
            let (_, value) = known.iter().find(|(other, _)| (self.serves)(other, file))?;
            Some(value.clone())
        };
        if let Some(value) = among(&self.known.lock()) {
            return Ok(value);
        }
        let value = learn()?;
        let mut known = self.known.lock();
        Ok(among(&known).unwrap_or_else(|| {
            known.push((file.clone(), value.clone()));
            value
        }))
    }
}

#[test]
fn no_lock_is_held_while_foreign_code_runs() {
    let (memo, file) = (Memo::new(), ToolFile::of("library".as_ref()));
    assert_eq!(memo.get(&file, || memo.get(&file, || Ok::<_, ()>(1)).map(|one| one + 1)), Ok(1));
}
