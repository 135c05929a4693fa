//! DSSE envelopes with SSH signatures.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use serde::{Deserialize, Serialize};

use super::{Key, Signer, Signers};

/// More signatures than this are not looked at, since each can cost a process.
const MAX_SIGNATURES: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Envelope {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Signature {
    /// An armoured SSH signature, in base64.
    sig: String,
}

/// A kind of signed content.
#[derive(Clone, Copy)]
pub struct Kind {
    pub payload_type: &'static str,
    /// The SSH signature's namespace.
    pub namespace: &'static str,
}

impl Envelope {
    pub fn seal(kind: Kind, payload: &[u8], key: &Key) -> Result<Self> {
        let signature = key.sign(kind.namespace, &signed_bytes(kind, payload))?;
        Ok(Self {
            payload_type: kind.payload_type.to_owned(),
            payload: STANDARD.encode(payload),
            signatures: vec![Signature { sig: STANDARD.encode(signature) }],
        })
    }

    /// The content, which anybody could have written until [`Self::signer`] says otherwise.
    pub fn payload(&self, kind: Kind) -> Option<Vec<u8>> {
        decode(&self.payload).filter(|_| self.payload_type == kind.payload_type)
    }

    pub fn signer(&self, kind: Kind, signers: &Signers) -> Result<Option<Signer>> {
        let Some(payload) = self.payload(kind) else { return Ok(None) };
        let message = signed_bytes(kind, &payload);
        for signature in
            self.signatures.iter().take(MAX_SIGNATURES).filter_map(|it| decode(&it.sig))
        {
            let found =
                signers.verify(kind.namespace, &message, &String::from_utf8_lossy(&signature))?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(kind: Kind, payload: &[u8]) -> Vec<u8> {
    let name = kind.payload_type;
    [format!("DSSEv1 {} {name} {} ", name.len(), payload.len()).as_bytes(), payload].concat()
}

fn decode(text: &str) -> Option<Vec<u8>> {
    STANDARD.decode(text).or_else(|_| URL_SAFE.decode(text)).ok()
}
