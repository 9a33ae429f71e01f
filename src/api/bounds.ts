/** What an id and a name may be. Apart from the schemas, so that the client loads no validator. */
export const TRANSACTION_ID = /^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$/;
export const MAX_NAME_BYTES = 128;
