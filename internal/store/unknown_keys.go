package store

import (
	"bytes"
	"encoding/json"
)

// encodeBox returns a box as JSON, with those keys of its stored record that this program does not know.
// A worker can outlive an upgrade, and then updates records that a newer agentbox has written.
func encodeBox(box Box, stored []byte) (json.RawMessage, error) {
	updated, err := json.Marshal(box)
	if err != nil || stored == nil || !hasUnknownKeys(stored) {
		return updated, err
	}
	var before Box
	if err := json.Unmarshal(stored, &before); err != nil {
		return nil, err
	}
	known, err := json.Marshal(before)
	if err != nil {
		return nil, err
	}
	return keepUnknownKeys(stored, known, updated)
}

// hasUnknownKeys reports whether a box's record has a key that this program does not know.
func hasUnknownKeys(stored []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(stored))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&Box{}) != nil
}

// keepUnknownKeys adds to updated each key that stored has and known lacks, in nested objects too, but not in lists.
// known is stored after this program has decoded and encoded it.
func keepUnknownKeys(stored, known, updated json.RawMessage) (json.RawMessage, error) {
	storedKeys := asObject(stored)
	knownKeys := asObject(known)
	result := asObject(updated)
	if storedKeys == nil || result == nil {
		return updated, nil
	}
	for key, value := range storedKeys {
		_, isKnown := knownKeys[key]
		newValue, isSet := result[key]
		if isKnown && isSet {
			merged, err := keepUnknownKeys(value, knownKeys[key], newValue)
			if err != nil {
				return nil, err
			}
			result[key] = merged
		} else if !isKnown && !isSet {
			result[key] = value
		}
	}
	return json.Marshal(result)
}

// asObject returns nil for a value that is not an object.
func asObject(value json.RawMessage) map[string]json.RawMessage {
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) != nil {
		return nil
	}
	return object
}
