package bobbin.hadoop.launch;

import bobbin.hadoop.api.Wire;
import bobbin.hadoop.records.Unsupported;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** Turns local resources, on any of Hadoop's file systems, into shared files from the server's store. */
final class LocalResources {
  /** YARN leaves an archive with any other name as it is. */
  private static final Pattern ARCHIVE = Pattern.compile("(?i).*\\.(jar|zip|tar|tgz|tar\\.gz)");
  private static final int PARALLEL_UPLOADS = 4;

  private final Uploads uploads;
  private final Configuration conf;
  private final Map<String, Manifest.Upload> submitted;

  LocalResources(Uploads uploads, Configuration conf, Map<String, Manifest.Upload> submitted) {
    this.uploads = uploads;
    this.conf = conf;
    this.submitted = submitted;
  }

  /** Returns the launch's files, and notes each by its URL in uploaded. */
  List<Wire.File> upload(Map<String, LocalResource> resources, Map<String, Manifest.Upload> uploaded)
      throws IOException, YarnException {
    Map<String, Future<Manifest.Upload>> begun = new TreeMap<>();
    ExecutorService threads = Executors.newFixedThreadPool(PARALLEL_UPLOADS);
    try {
      for (Map.Entry<String, LocalResource> entry : resources.entrySet()) {
        begun.put(entry.getKey(), begin(entry.getKey(), entry.getValue(), threads));
      }
      List<Wire.File> files = new ArrayList<>();
      for (String name : begun.keySet()) {
        LocalResource resource = resources.get(name);
        Path path = pathOf(name, resource);
        Manifest.Upload upload = await(begun.get(name));
        uploaded.put(path.toString(), upload);
        Wire.File file = Launches.shared(name, upload.sha256);
        file.unpack = isArchive(resource, path);
        files.add(file);
      }
      return files;
    } finally {
      threads.shutdownNow();
    }
  }

  private Future<Manifest.Upload> begin(String name, LocalResource resource, ExecutorService threads)
      throws IOException, YarnException {
    if (resource.getType() == LocalResourceType.PATTERN) {
      throw Unsupported.feature("the type PATTERN of the local resource " + name, "use ARCHIVE or FILE");
    }
    Path path = pathOf(name, resource);
    long timestamp = resource.getTimestamp();
    Manifest.Upload earlier = submitted.get(path.toString());
    if (earlier != null && earlier.timestamp == timestamp) {
      return CompletableFuture.completedFuture(earlier);
    }
    FileSystem fs = path.getFileSystem(conf); // here, where it acts as the caller's user
    boolean isArchive = isArchive(resource, path);
    return threads.submit(() -> upload(fs, path, timestamp, isArchive));
  }

  private static Manifest.Upload await(Future<Manifest.Upload> upload) throws IOException, YarnException {
    try {
      return upload.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while uploading local resources");
    } catch (ExecutionException e) {
      if (e.getCause() instanceof YarnException) {
        throw (YarnException) e.getCause();
      }
      throw e.getCause() instanceof IOException ? (IOException) e.getCause() : new IOException(e.getCause());
    }
  }

  private static boolean isArchive(LocalResource resource, Path path) {
    return resource.getType() == LocalResourceType.ARCHIVE && ARCHIVE.matcher(path.getName()).matches();
  }

  private Manifest.Upload upload(FileSystem fs, Path path, long timestamp, boolean isArchive)
      throws IOException, YarnException {
    FileStatus status = fs.getFileStatus(path);
    if (status.isDirectory()) {
      throw Unsupported.feature("the directory " + path + " as a local resource", "pack it, and use the type ARCHIVE");
    }
    Manifest.Upload upload = new Manifest.Upload();
    upload.size = status.getLen();
    upload.timestamp = timestamp;
    upload.sha256 = uploads.put(fs, status, isArchive);
    return upload;
  }

  private static Path pathOf(String name, LocalResource resource) throws YarnException {
    if (resource.getResource() == null) {
      throw new YarnException("the local resource " + name + " has no URL");
    }
    try {
      return resource.getResource().toPath();
    } catch (URISyntaxException e) {
      throw new YarnException("the local resource " + name + " has a malformed URL", e);
    }
  }
}
