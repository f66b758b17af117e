"""Tables, lists and manifests: files with a row for each word, utterance or recording."""
