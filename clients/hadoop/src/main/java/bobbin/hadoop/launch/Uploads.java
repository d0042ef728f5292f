package bobbin.hadoop.launch;

import bobbin.hadoop.api.Api;
import bobbin.hadoop.api.Refusal;
import bobbin.hadoop.api.Sha256;
import bobbin.hadoop.api.Wire;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Brings files to the server's store, unless it has them. */
final class Uploads {
  private static final int LARGEST_PIECE = 8 << 20;
  private static final int SMALLEST_PIECE = 64 << 10;
  /** A smaller file is as quickly read as recognised. */
  private static final int SMALL_FILE = 1 << 20;
  private static final int MAX_RESTARTS = 10;
  /** The server keeps a file for longer than this after it was last asked about. */
  private static final Duration SURELY_KEPT = Duration.ofMinutes(1);

  private interface Content {
    InputStream open() throws IOException;
  }

  private final Api api;
  private final KnownHashes known = new KnownHashes();
  private final Map<Path, Object> locks = new ConcurrentHashMap<>();
  private final Map<String, Instant> storedUntil = new ConcurrentHashMap<>();
  private final AtomicInteger pieceSize = new AtomicInteger(LARGEST_PIECE);

  Uploads(Api api) {
    this.api = api;
  }

  /** Returns the hash under which the server now has these bytes. */
  String put(byte[] content) throws IOException {
    return put(Sha256.of(content), () -> new ByteArrayInputStream(content), content.length);
  }

  /** Returns the hash under which the server now has this file or, for an archive, one with the same entries. */
  String put(FileSystem fs, FileStatus file, boolean isArchive) throws IOException {
    // Containers are started side by side, and should not each upload what they all need.
    synchronized (locks.computeIfAbsent(file.getPath(), path -> new Object())) {
      if (file.getLen() < SMALL_FILE) {
        try (InputStream bytes = fs.open(file.getPath())) {
          return put(bytes.readAllBytes());
        }
      }
      String fingerprint = Fingerprints.of(fs, file, isArchive);
      Optional<String> earlier = known.get(fingerprint);
      if (earlier.isPresent() && isStored(earlier.get())) {
        return earlier.get();
      }
      Content content = () -> fs.open(file.getPath());
      String hash = put(hash(content), content, file.getLen());
      known.put(fingerprint, hash);
      return hash;
    }
  }

  private String put(String hash, Content content, long length) throws IOException {
    if (isStored(hash)) {
      return hash;
    }
    for (int restarts = 0; ; restarts++) {
      int tried = (int) Math.min(pieceSize.get(), length + 1);
      try (InputStream bytes = content.open()) {
        send(hash, bytes, new byte[tried]);
        storedUntil.put(hash, Instant.now().plus(SURELY_KEPT));
        return hash;
      } catch (Refusal e) {
        if (e.status() == 413 && e.code().isEmpty() && tried > SMALLEST_PIECE) {
          pieceSize.accumulateAndGet(Math.max(tried / 2, SMALLEST_PIECE), Math::min); // a proxy limits bodies
        } else if (!e.code().equals("upload_gap") || restarts >= MAX_RESTARTS) {
          throw e;
        }
      }
    }
  }

  private void send(String hash, InputStream bytes, byte[] piece) throws IOException {
    Wire.UploadFilePieceQuery query = new Wire.UploadFilePieceQuery();
    query.upload = UUID.randomUUID().toString();
    while (!query.last) {
      int size = bytes.readNBytes(piece, 0, piece.length);
      query.last = size < piece.length;
      api.uploadFilePiece(hash, query, ByteBuffer.wrap(piece, 0, size));
      query.offset += size;
    }
  }

  private boolean isStored(String hash) throws IOException {
    Instant now = Instant.now();
    storedUntil.values().removeIf(now::isAfter);
    if (storedUntil.containsKey(hash)) {
      return true;
    }
    try {
      api.touchFile(hash);
      storedUntil.put(hash, now.plus(SURELY_KEPT));
      return true;
    } catch (Refusal e) {
      return false; // a reply to HEAD has no text, so the upload is left to say what else is wrong
    }
  }

  private static String hash(Content content) throws IOException {
    MessageDigest digest = Sha256.start();
    byte[] buffer = new byte[SMALLEST_PIECE];
    try (InputStream bytes = content.open()) {
      for (int size = bytes.read(buffer); size >= 0; size = bytes.read(buffer)) {
        digest.update(buffer, 0, size);
      }
    }
    return Sha256.finish(digest);
  }
}
