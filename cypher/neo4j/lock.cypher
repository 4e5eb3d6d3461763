// Never committed. The uniqueness constraint makes a second writer wait here until the first
// one's transaction ends, as it does when that process is killed.
MERGE (:GraphRecLock {id: 'writer'})
