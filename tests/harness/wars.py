import shutil
import zipfile


def put_version(shop, folder, version, name="ROOT.war", broken=False):
    """The test application, with a file that tells its version."""
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(shutil.copy(shop / "ROOT.war", folder / name), "a") as war:
        war.writestr("version.txt", version)
        war.writestr("META-INF/maven/shop/shop/pom.properties", f"version={version}\n")
        if broken:
            war.writestr("fail-to-start", "")
    return folder


def versions(stack, size):
    return {stack.request("/version.txt", on=w).text for w in stack.wait_until_whole(size)}
