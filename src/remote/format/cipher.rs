//! AES-256-GCM, with a key for each copy that is derived from the key of its run.

use super::manifest::{Manifest, SALT_BYTES};
use super::pages::{SEAL_BYTES, Seal, TAG_BYTES};
use crate::error::{ErrorKind, Result, error};
use crate::frame::Flaw;
use ring::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;

const FORGED: Flaw = Flaw::Damage("it was altered, or was written with another key");
/// No page lies here, so the manifest's nonce is its own.
const MANIFEST_OFFSET: u64 = u64::MAX;

/// The key of a run. It has no `Debug`, so that no message can show it.
#[derive(Clone, Copy)]
pub(crate) struct Key(pub(crate) [u8; 32]);

pub(crate) struct Cipher {
    key: LessSafeKey,
    id: u64,
    pub(crate) salt: [u8; SALT_BYTES],
}

impl Cipher {
    /// Draws a salt, so that no two uploads share a key, even those of one partition.
    pub(crate) fn for_upload(run: &Key, id: u64) -> Result<Self> {
        let salt = ring::rand::generate(&SystemRandom::new())
            .map_err(|_| error!(ErrorKind::Io, "the system gives no random numbers"))?;
        Ok(Self::new(run, id, salt.expose()))
    }

    /// The cipher of the copy that a manifest describes, if the run's key has signed that.
    pub(crate) fn of(run: &Key, manifest: &Manifest, stored: &[u8]) -> Result<Self, Flaw> {
        // Without this, whoever can write to the folder could swap in a copy of their own.
        let salt = manifest.salt.ok_or(Flaw::Damage("it is not encrypted, and its job is"))?;
        let cipher = Self::new(run, manifest.id, salt);
        let (signed, tag) = Manifest::signed_bytes_and_tag(stored);
        let nonce = nonce(0, MANIFEST_OFFSET);
        let opened = cipher.key.open_in_place_separate_tag(
            nonce,
            Aad::from(signed),
            tag.into(),
            &mut [],
            0..,
        );
        opened.map_err(|_| FORGED)?;
        Ok(cipher)
    }

    pub(super) fn new(run: &Key, id: u64, salt: [u8; SALT_BYTES]) -> Self {
        let secret = Salt::new(HKDF_SHA256, &salt).extract(&run.0);
        let purpose = [b"spillway copy".as_slice(), &id.to_le_bytes()];
        let key = secret.expand(&purpose, &AES_256_GCM).expect("HKDF yields 32 bytes");
        Self { key: LessSafeKey::new(key.into()), id, salt }
    }

    /// A copy has one manifest, and this is called once for it.
    pub(crate) fn sign(&self, manifest: &[u8]) -> [u8; TAG_BYTES] {
        self.tag(nonce(0, MANIFEST_OFFSET), manifest, &mut [])
    }

    /// Encrypts a page in place. `attempt` must differ each time that an offset is encrypted.
    pub(crate) fn encrypt(&self, page: &mut [u8], offset: u64, attempt: u32) -> [u8; SEAL_BYTES] {
        let tag = self.tag(nonce(attempt, offset), &[], page);
        Seal { attempt, tag }.to_bytes(page, self.id, offset)
    }

    pub(crate) fn decrypt(
        &self,
        page: &mut [u8],
        offset: u64,
        seal: &[u8; SEAL_BYTES],
    ) -> Result<(), Flaw> {
        let Seal { attempt, tag } = Seal::parse(seal, page, self.id, offset)?;
        let nonce = nonce(attempt, offset);
        let opened =
            self.key.open_in_place_separate_tag(nonce, Aad::empty(), tag.into(), page, 0..);
        opened.map(drop).map_err(|_| FORGED)
    }

    fn tag(&self, nonce: Nonce, signed: &[u8], hidden: &mut [u8]) -> [u8; TAG_BYTES] {
        let tag = self.key.seal_in_place_separate_tag(nonce, Aad::from(signed), hidden);
        let tag = tag.expect("a page is far below the cipher's limit");
        tag.as_ref().try_into().expect("a tag has 16 bytes")
    }
}

fn nonce(attempt: u32, offset: u64) -> Nonce {
    let mut bytes = [0; NONCE_LEN];
    bytes[..4].copy_from_slice(&attempt.to_le_bytes());
    bytes[4..].copy_from_slice(&offset.to_le_bytes());
    Nonce::assume_unique_for_key(bytes)
}
