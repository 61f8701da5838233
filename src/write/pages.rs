//! Where a writer's memory comes from.

use std::ops::{Deref, DerefMut};

pub(crate) enum Page {
    Owned(Box<[u8]>),
    /// Memory that the host lends for as long as the page exists.
    #[cfg_attr(not(feature = "jni"), expect(dead_code))]
    Lent(&'static mut [u8]),
}

/// Hands out pages of one size, a power of two.
pub(crate) trait PageSource: Send {
    fn page_bytes(&self) -> usize;
    /// About how many pages are to be had at once. It sets how finely they are divided.
    fn expected_pages(&self) -> usize;
    /// `None` makes the writer write out what it holds.
    fn take(&mut self) -> Option<Page>;
    /// Takes back every page that is out.
    fn give_back(&mut self, pages: &mut Vec<Page>);
}

/// Pages from the allocator, made when first needed and kept until the writer ends.
pub(crate) struct HeapPages {
    budget_pages: usize,
    allocated_pages: usize,
    spare: Vec<Page>,
}

impl HeapPages {
    pub(crate) const PAGE_BYTES: usize = 32 << 10;

    pub(crate) fn new(budget_bytes: usize) -> Self {
        Self {
            budget_pages: budget_bytes / Self::PAGE_BYTES,
            allocated_pages: 0,
            spare: Vec::new(),
        }
    }
}

impl PageSource for HeapPages {
    fn page_bytes(&self) -> usize {
        Self::PAGE_BYTES
    }

    fn expected_pages(&self) -> usize {
        self.budget_pages
    }

    fn take(&mut self) -> Option<Page> {
        self.spare.pop().or_else(|| {
            (self.allocated_pages < self.budget_pages).then(|| {
                self.allocated_pages += 1;
                Page::Owned(vec![0; Self::PAGE_BYTES].into())
            })
        })
    }

    fn give_back(&mut self, pages: &mut Vec<Page>) {
        self.spare.append(pages);
    }
}

impl Deref for Page {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Lent(bytes) => bytes,
        }
    }
}

impl DerefMut for Page {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Lent(bytes) => bytes,
        }
    }
}
