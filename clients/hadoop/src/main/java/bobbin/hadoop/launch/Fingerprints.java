package bobbin.hadoop.launch;

import bobbin.hadoop.api.Sha256;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Optional;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocalFileSystem;

/** Recognises a large file without reading it all. */
final class Fingerprints {
  // The layout of a zip file's end record, and of an entry in its index.
  private static final int END_SIGNATURE = 0x06054b50;
  private static final int END_BYTES = 22;
  private static final int END_INDEX_SIZE = 12;
  private static final int END_INDEX_OFFSET = 16;
  private static final int ENTRY_SIGNATURE = 0x02014b50;
  private static final int ENTRY_BYTES = 46;
  private static final int ENTRY_TIME = 12;
  private static final int ENTRY_NAME_LENGTH = 28;
  private static final int ENTRY_EXTRA_LENGTH = 30;
  private static final int ENTRY_COMMENT_LENGTH = 32;
  private static final int MAX_INDEX_BYTES = 16 << 20;

  private Fingerprints() {}

  /** Returns a hash that changes with the content. */
  static String of(FileSystem fs, FileStatus file, boolean isArchive) throws IOException {
    Optional<String> entries = isArchive ? ofZipEntries(fs, file) : Optional.empty();
    return entries.isPresent() ? entries.get() : ofStatus(fs, file);
  }

  private static String ofStatus(FileSystem fs, FileStatus file) throws IOException {
    String status = file.getPath() + " " + file.getLen() + " " + file.getModificationTime();
    if (fs instanceof LocalFileSystem) { // where builds and copies set the time as they please
      status += Files.getAttribute(((LocalFileSystem) fs).pathToFile(file.getPath()).toPath(), "unix:ctime");
    }
    return Sha256.of(status.getBytes(StandardCharsets.UTF_8));
  }

  /** Hashes names, sizes and checksums but not times, because Spark zips the same jars anew for every job. */
  private static Optional<String> ofZipEntries(FileSystem fs, FileStatus file) throws IOException {
    try (FSDataInputStream zip = fs.open(file.getPath())) {
      long endAt = file.getLen() - END_BYTES;
      ByteBuffer end = read(zip, endAt, END_BYTES);
      long offset = Integer.toUnsignedLong(end.getInt(END_INDEX_OFFSET));
      long size = Integer.toUnsignedLong(end.getInt(END_INDEX_SIZE));
      if (end.getInt(0) != END_SIGNATURE || offset + size != endAt || size > MAX_INDEX_BYTES) {
        return Optional.empty();
      }
      ByteBuffer index = read(zip, offset, (int) size);
      for (int at = 0; at + ENTRY_BYTES <= size && index.getInt(at) == ENTRY_SIGNATURE; at += entryBytes(index, at)) {
        index.putInt(at + ENTRY_TIME, 0);
      }
      return Optional.of(Sha256.of(index.array()));
    }
  }

  private static int entryBytes(ByteBuffer index, int at) {
    return ENTRY_BYTES + index.getChar(at + ENTRY_NAME_LENGTH) + index.getChar(at + ENTRY_EXTRA_LENGTH)
        + index.getChar(at + ENTRY_COMMENT_LENGTH);
  }

  private static ByteBuffer read(FSDataInputStream from, long offset, int size) throws IOException {
    byte[] bytes = new byte[size];
    from.readFully(offset, bytes);
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
